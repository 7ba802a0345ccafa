# A check that every notebook and method runs. Far too small to mean anything.
format: 1
name: smoke
synthetic: {n_scans: 48, n_sites: 4, effect: 0.6}
positive_class: patient

atlases: [aal116to14, schaefer100to12]
more_atlases: [aal116to14, schaefer100to12, ho110to10]
resolutions: [schaefer100to8, schaefer100to12]
sites: {large: [site1, site2, site3]}

folds: 2
search_budget: 2
adaptation_budget: 2
synthetic_seeds: 2
network_seeds: 2
global_signal_rows: true
study: {permutations: 20}
networks: {width: 8, max_epochs: 3, batch_fraction: 0.3}
adaptation: {n_components: 6}
settings:
  dae: {hidden: [8, 4], max_epochs: 3}
  logistic: {n_folds: 2}
  svm: {n_folds: 2}
  confounds: {n_folds: 2}
  combat: {n_folds: 2}
  mida: {n_folds: 2}
