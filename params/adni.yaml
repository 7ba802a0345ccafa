# ADNI, in the layout of the Data-Driven Network Neuroscience collection.
format: 1
name: adni
cohort: {folder: adni}
obtain: >-
  Apply for ADNI at adni.loni.usc.edu, preprocess it with fMRIPrep, and run `atlasite extract` (docs/datasets.md).
paper_cohort: ADNI

atlases: [aal116, schaefer100]
more_atlases: [aal116, schaefer100, ho48]
resolutions: [schaefer100, schaefer200, schaefer500, schaefer1000]

aidfusion_paper:  # Table 9
  {k: 5, lambda_subject: 10, lambda_population: 10, lambda_entropy: 1.0e-5, lambda_orthogonal: 1,
   init_lr: 8.0e-5, min_lr: 6.0e-5}
