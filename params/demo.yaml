# Every study on a synthetic cohort, with atlases and networks shrunk to run in minutes.
format: 1
name: demo
synthetic: {n_scans: 240, n_sites: 6}
positive_class: patient

atlases: [aal116to30, schaefer100to26]
more_atlases: [aal116to30, schaefer100to26, ho110to28]
resolutions: [schaefer100to12, schaefer100to26, schaefer100to50]
sites: {large: [site1, site2, site3, site4]}

folds: 5
search_budget: 4
networks: {width: 24, dropout: 0.1, init_lr: 0.003, min_lr: 0.001, patience: 6, max_epochs: 40, batch_fraction: 0.15}
adaptation: {n_components: 20}
settings:
  dae: {hidden: [64, 32]}
