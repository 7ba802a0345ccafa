format: 1
name: ppmi
cohort:
  folder: ppmi
obtain: PPMI is part of the Data-Driven Network Neuroscience collection; 
  docs/datasets.md says where to put it.
paper_cohort: PPMI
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
aidfusion_paper:
  k: 5
  lambda_subject: 10
  lambda_population: 10
  lambda_entropy: 0.0001
  lambda_orthogonal: 1
  init_lr: 0.0001
  min_lr: 6e-05
