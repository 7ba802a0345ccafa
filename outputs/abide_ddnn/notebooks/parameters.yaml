format: 1
name: abide_ddnn
cohort:
  folder: abide_ddnn
  content: correlation
  phenotype: ../ABIDE_pcp/Phenotypic_V1_0b_preprocessed1.csv
optional_phenotype: true
obtain: These matrices are part of the Data-Driven Network Neuroscience 
  collection; docs/datasets.md says where to put them.
paper_cohort: ABIDE
differences:
  maLRR: the matrices of AIDFusion's authors, not the paper's scans and 
    preprocessing; autism as the positive class
positive_class: patient
atlases:
- aal116
- schaefer100
resolutions:
- schaefer100
- schaefer200
- schaefer500
- schaefer1000
sites:
  large:
  - NYU
  - LEUVEN
  - UCLA
  - UM
  - USM
  focus: NYU
  leave_out:
  - CMU
aidfusion_paper:
  k: 10
  lambda_subject: 10
  lambda_population: 0.1
  lambda_entropy: 0.01
  lambda_orthogonal: 1
  init_lr: 0.0001
  min_lr: 6e-05
