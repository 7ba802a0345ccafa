# What the site says of the papers and the cohorts. The published values are in published.yaml.

# `items` are a paper's tables and figures, in its own order, under the names that published.yaml gives them.
# `answer` matches the file names of our tables and figures that answer an item: the link leads to the first match.
# With `show`, the paper's page repeats the matches.
# `datasets` are in the order of their likeness to the paper's data. The first that has tested a claim gives its verdict.
papers:
  AIDFusion:
    page: aidfusion
    order: The results of the main text come first, and then the appendix.
    lead: main/best
    datasets: [abide_ddnn, ppmi, adni, matai, abide, neurocon]
    items:
      Main results: {title: "Accuracy on four cohorts, against the baselines", answer: tables/02_fusion}
      Ablation: {title: Accuracy without each component, answer: tables/05_ablations, show: true}
      Efficiency: {title: "Epochs, parameters and time", answer: tables/08_cost, show: true}
      Figure 3: {title: The atlases AAL116 and Schaefer100, answer: figures/01_parcels, show: true}
      Figure 4: {title: The MNI template, answer: figures/01_template, show: true}
      Section A.2: {title: Voxels that one atlas has and another lacks, answer: tables/01_overlap}
      Table 6: {title: Notation, manual: aidfusion}
      Figure 5: {title: The graph between atlases, answer: figures/01_adjacency, show: true}
      Table 7: {title: The classes of each cohort, answer: tables/01_classes}
      Table 8: {title: Versions of the software, manual: installing}
      Table 9: {title: The tuned settings, answer: tables/06_search, show: true}
      Table 10: {title: More atlases on ADNI, answer: tables/03_*}
      Table 11: {title: More atlases on ABIDE, answer: tables/03_*, show: true}
      Table 12: {title: The second atlas's resolution, answer: tables/04_resolution, show: true}
      Figure 6: {title: Attention maps on ABIDE, answer: figures/10_attention_maps, show: true}
      Figure 7: {title: Subject-level consistency, answer: figures/05_pooled_difference, show: true}
      Figure 8: {title: Population-level consistency, answer: figures/05_similarity_difference, show: true}
      Figure 9: {title: Attention with and without incompatible nodes, answer: figures/05_attention, show: true}
      Table 13: {title: Sensitivity to each λ, answer: tables/06_sensitivity, show: true}
  maLRR:
    page: malrr
    order: The results of the main text come first, and then the supplement. We had the supplement, and not the main text.
    lead: sites/best
    datasets: [abide, abide_ddnn]
    items:
      Five sites: {title: Accuracy against six other methods, answer: tables/02_target_folds, show: true}
      Table III: {title: "Accuracy on NYU, with an SVM", answer: tables/02_focus}
      Table IV: {title: "Accuracy on NYU, with nearest neighbours", answer: tables/02_focus}
      Section A: {title: Accuracy on synthetic domains, answer: tables/07_accuracy, show: true}
      Figure S1: {title: The synthetic domains before and after adaptation, answer: figures/07_domains, show: true}
      Section B: {title: Four sources against fifteen, answer: tables/09_sources, show: true}
      Table SI: {title: The scans of each site, answer: tables/01_sites, show: true}
      Figure S2: {title: Unbalanced classes, answer: figures/09_unbalanced, show: true}
      Figure S3: {title: The top ten connections on a brain, answer: figures/10_connections, show: true}
      Table SII: {title: The top ten connections, answer: tables/10_edge_magnitude, show: true, connections: true}
      Figure S4: {title: Convergence, answer: figures/08_solver, show: true}
      Table SIII: {title: "All sites, under AAL116", answer: tables/09_target_folds_aal116*, show: true}
      Table SIV: {title: "All sites, under CC200", answer: tables/09_target_folds_cc200*, show: true}

# The order in which the front page lists the manual. A page that is not named here comes last.
manual:
  [results, evaluation, aidfusion, malrr, baselines, tutorial, your_study, inputs, atlases, models, api, installing,
   running, datasets, ledger, development]

# `evaluations` are the folders that scripts/cni_test_release.py fills, within the dataset's output folder.
datasets:
  abide:
    title: ABIDE
    about: >-
      Autism, at many sites, as the Preprocessed Connectomes Project publishes it. Both papers used ABIDE, and anyone
      can download this copy, though its preprocessing and atlases are not AIDFusion's.
  abide_ddnn:
    title: ABIDE, the authors' matrices
    authors: true
    about: The very matrices that AIDFusion's authors used for ABIDE, and so the closest test of their main table.
  ppmi:
    title: PPMI, the authors' matrices
    authors: true
    about: Parkinson's disease, in four classes. It is another cohort of AIDFusion's main table.
  adni:
    title: ADNI
    about: Alzheimer's disease, in six classes. AIDFusion's ablations and most of its appendix were made on it.
  matai:
    title: Mātai
    authors: true
    about: Players of contact sports, before and after a season. It is the smallest cohort of AIDFusion's main table.
  neurocon:
    title: Neurocon
    about: >-
      Parkinson's disease, at one site. Neither paper used it, but it has AIDFusion's own atlases and preprocessing.
      It is too small to rank methods.
  cni:
    title: CNI
    about: >-
      Children with ADHD, from one hospital. Neither paper used it. It shows a study of a new cohort, and its test
      release shows whether models carry over to scans that played no part in making them.
    evaluations:
      test_release/adhd_logistic:
        {title: "ADHD, by logistic regression", trained_on: CNI's training and validation releases}
      test_release/autism_logistic:
        title: Autism, by logistic regression
        trained_on: &abide ABIDE, without its site KKI, which is CNI's hospital
      test_release/autism_aidfusion: {title: "Autism, by our variant of AIDFusion", trained_on: *abide}
      test_release/autism_malrr: {title: "Autism, by maLRR with our solver", trained_on: *abide}
  demo:
    title: Synthetic demo
    about: Generated scans, on which every notebook runs in minutes. They say nothing about real brains.
  smoke:
    title: Synthetic smoke test
    about: A check that every notebook and method runs. It is far too small to mean anything.
