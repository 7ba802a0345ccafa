format: 1
name: abide
cohort:
  folder: ABIDE_pcp
download: abide
obtain: Run `./run_all.sh abide` with a network connection, and it downloads 
  them.
paper_cohort: ABIDE
differences:
  AIDFusion: series from the PCP's C-PAC pipeline, which leaves the global 
    signal in; the paper regressed it out
  maLRR: the quality-checked scans, not the paper's 801 (AAL) or 830 (CC200); 
    sites centred and reduced to 50 principal components, a recipe found by 
    looking at target scores; α and β chosen on training labels, from powers of 
    ten; autism as the positive class
positive_class: autism
atlases:
- aal116
- schaefer100
more_atlases:
- aal116
- schaefer100
- basc122
resolutions:
- schaefer100
- schaefer200
- schaefer500
- schaefer1000
substitutes:
  atlases:
  - aal116
  - ho110
  more_atlases:
  - aal116
  - ho110
  - cc200
  resolutions:
  - cc200to50
  - cc200to100
  - cc200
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
  atlases:
  - aal116
  - cc200
network_seeds: 3
global_signal_rows: true
aidfusion_paper:
  k: 10
  lambda_subject: 10
  lambda_population: 0.1
  lambda_entropy: 0.01
  lambda_orthogonal: 1
  init_lr: 0.0001
  min_lr: 6e-05
