format: 1
name: neurocon
cohort:
  folder: neurocon
obtain: Neurocon is part of the Data-Driven Network Neuroscience collection; 
  docs/datasets.md says where to put it.
positive_class: patient
atlases:
- aal116
- schaefer100
more_atlases:
- aal116
- schaefer100
- ho48
resolutions:
- schaefer100
- schaefer200
- schaefer500
- schaefer1000
substitutes:
  resolutions:
  - schaefer100to25
  - schaefer100to50
search_budget: 4
aidfusion_paper:
  k: 5
  lambda_subject: 10
  lambda_population: 10
  lambda_entropy: 0.0001
  lambda_orthogonal: 1
  init_lr: 0.0001
  min_lr: 6e-05
