# Neurocon, from the Data-Driven Network Neuroscience collection: AIDFusion's atlases and pipeline, but not one of
# its cohorts. It is too small to rank methods.
format: 1
name: neurocon
cohort: {folder: neurocon}
obtain: Neurocon is part of the Data-Driven Network Neuroscience collection; docs/datasets.md says where to put it.
positive_class: patient

atlases: [aal116, schaefer100]
more_atlases: [aal116, schaefer100, ho48]
resolutions: [schaefer100, schaefer200, schaefer500, schaefer1000]
substitutes:
  resolutions: [schaefer100to25, schaefer100to50]

search_budget: 4  # half the default, to save time: four validation scans a fold cannot tell many settings apart

aidfusion_paper:  # Table 9's values for PPMI, the paper's Parkinson's cohort
  {k: 5, lambda_subject: 10, lambda_population: 10, lambda_entropy: 1.0e-4, lambda_orthogonal: 1,
   init_lr: 1.0e-4, min_lr: 6.0e-5}
