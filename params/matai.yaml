# Mātai, in the layout of the Data-Driven Network Neuroscience collection.
format: 1
name: matai
cohort: {folder: matai}
obtain: >-
  Mātai is part of the Data-Driven Network Neuroscience collection; docs/datasets.md says where to put it.
paper_cohort: Mātai
positive_class: postseason

atlases: [aal116, schaefer100]
more_atlases: [aal116, schaefer100, ho48]
resolutions: [schaefer100, schaefer200, schaefer500, schaefer1000]

aidfusion_paper:  # Table 9
  {k: 5, lambda_subject: 0.01, lambda_population: 1, lambda_entropy: 1.0e-3, lambda_orthogonal: 1,
   init_lr: 7.0e-4, min_lr: 6.0e-5}
