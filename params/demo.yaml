# Every study on a synthetic cohort. Its size and effect, and the networks' settings, were chosen so that the networks
# learn (judged on training and validation scans) and the run takes minutes.
format: 1
name: demo
synthetic: {n_scans: 192, n_sites: 6, effect: 0.4}
positive_class: patient

atlases: [aal116to24, schaefer100to20]
more_atlases: [aal116to24, schaefer100to20, ho110to22]
resolutions: [schaefer100to10, schaefer100to20, schaefer100to40]
sites: {large: [site1, site2, site3, site4]}

folds: 4
search_budget: 4
networks: {width: 16, dropout: 0, init_lr: 0.01, min_lr: 0.003, patience: 8, max_epochs: 30, batch_fraction: 0.2}
adaptation: {n_components: 20}
settings:
  aidfusion: {k: 3, lambda_subject: 0.1}
  dae: {hidden: [64, 32]}
