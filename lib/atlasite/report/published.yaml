# Every published value that atlasite compares itself with. No fit reads this file.
# Sources: the preprint of Xu et al. (AIDFusion), with its appendix, and the supplement of Wang et al. (maLRR). Accuracies are percentages.

facts:
  papers:
    AIDFusion:
      about: A Transformer that fuses a scan's connectivity under several atlases (Xu et al. 2025).
      notebook: 00_how_aidfusion_works
    maLRR:
      about: A low-rank model that maps other sites' scans onto a new site (Wang et al. 2020).
      notebook: 00_how_malrr_works
  classes:  # Table 7
    ABIDE: {control: 537, autism: 488}
    ADNI: {CN: 819, SMC: 73, LMCI: 102, EMCI: 89, MCI: 179, AD: 65}
    PPMI: {control: 15, SWEDD: 14, prodromal: 67, PD: 113}
    Mātai: {pre-season: 35, post-season: 25}
  folds: 10
  malrr_classes: {autism: 432, control: 369}  # section B, under AAL
  kki_age: 16.34  # Table SI, autism, under AAL
  epochs: 48.5
  efficiency: {mgrl: 261.9; 378k, mgt: 263.9; 273k, metaformer: "263.2; 1,886k", leenet: 200; 526k, aidfusion: 48.5; 235k}  # on ABIDE
  level_iteration: 40
  sensitivity_points: 1
  top_connections: [[84, 1], [23, 7], [72, 7], [80, 14], [42, 15], [59, 16], [43, 26], [95, 35], [86, 58], [95, 70]]
  frequent_regions: [Frontal_Mid_L, Frontal_Inf_Orb, Cerebelum_3]
  attended_networks: {aal116: [VIS, DMN, FPCN], schaefer100: [VIS, DAN]}

# Each cell is a claim, or only those in the `claimed` columns. `cohorts` are those on which a claim can be tested.
# A table counts as one claim: the `pooled` one, where its cells are of different scans.
tables:
  overlap:
    {paper: AIDFusion, item: Section A.2, study: 01_data_prep, claim: "Share of {row}'s voxels that {column} lacks (%)",
     doubt: our choice of volumes, cells: {
      schaefer100: {aal116: 6.3, ho48: 13.8}, aal116: {schaefer100: 33.3}, ho48: {schaefer100: 13.8}}}
  # The main table. AIDFusion's own cells are judged as the claims main/<cohort>; MG2G and ContrastPool are not implemented.
  main_ABIDE:
    paper: AIDFusion
    item: Main results
    study: 02_main_results
    cohorts: [ABIDE]
    claim: Accuracy of {column} on {row}
    claimed: &baselines [logistic, svm, gcn, transformer, brainnetcnn, mgrl, mgt, metaformer, leenet]
    cells:
      schaefer100: {logistic: 64.81 ± 3.70, svm: 64.41 ± 5.09, gcn: 60.19 ± 2.96, transformer: 59.90 ± 3.77, brainnetcnn: 65.75 ± 3.24}
      aal116: {logistic: 63.80 ± 3.00, svm: 65.72 ± 3.30, gcn: 60.10 ± 5.74, transformer: 60.88 ± 4.39, brainnetcnn: 64.58 ± 6.29}
      aal116+schaefer100: {logistic: 65.23 ± 5.13, svm: 64.31 ± 5.24, mgrl: 61.56 ± 4.90, mgt: 63.32 ± 3.90, metaformer: 61.27 ± 4.05, leenet: 61.28 ± 3.12, aidfusion: 66.35 ± 3.26}
  main_ADNI:
    paper: AIDFusion
    item: Main results
    study: 02_main_results
    cohorts: [ADNI]
    claim: Accuracy of {column} on {row}
    claimed: *baselines
    cells:
      schaefer100: {logistic: 61.97 ± 4.24, svm: 61.52 ± 4.95, gcn: 60.40 ± 4.89, transformer: 63.64 ± 2.61, brainnetcnn: 60.48 ± 3.29}
      aal116: {logistic: 64.06 ± 1.80, svm: 63.40 ± 1.90, gcn: 61.24 ± 2.47, transformer: 63.27 ± 2.79, brainnetcnn: 62.52 ± 2.91}
      aal116+schaefer100: {logistic: 64.99 ± 2.40, svm: 65.21 ± 2.74, mgrl: 62.74 ± 3.55, mgt: 63.99 ± 4.34, metaformer: 66.52 ± 2.63, leenet: 64.63 ± 1.34, aidfusion: 67.57 ± 2.04}
  main_PPMI:
    paper: AIDFusion
    item: Main results
    study: 02_main_results
    cohorts: [PPMI]
    claim: Accuracy of {column} on {row}
    claimed: *baselines
    cells:
      schaefer100: {logistic: 56.48 ± 6.76, svm: 63.21 ± 8.62, gcn: 54.02 ± 9.06, transformer: 59.33 ± 5.68, brainnetcnn: 57.33 ± 10.32}
      aal116: {logistic: 56.00 ± 7.79, svm: 64.12 ± 5.69, gcn: 53.14 ± 8.82, transformer: 61.24 ± 7.22, brainnetcnn: 51.19 ± 9.24}
      aal116+schaefer100: {logistic: 55.00 ± 6.25, svm: 63.60 ± 7.66, mgrl: 54.55 ± 10.67, mgt: 62.14 ± 9.90, metaformer: 54.02 ± 8.81, leenet: 60.74 ± 4.39, aidfusion: 66.00 ± 4.71}
  main_Mātai:
    paper: AIDFusion
    item: Main results
    study: 02_main_results
    cohorts: [Mātai]
    claim: Accuracy of {column} on {row}
    claimed: *baselines
    cells:
      schaefer100: {logistic: 60.00 ± 20.00, svm: 56.67 ± 17.00, gcn: 56.67 ± 17.00, transformer: 60.00 ± 20.00, brainnetcnn: 61.67 ± 13.33}
      aal116: {logistic: 66.67 ± 21.08, svm: 65.00 ± 20.34, gcn: 65.00 ± 21.67, transformer: 63.33 ± 24.49, brainnetcnn: 66.67 ± 18.33}
      aal116+schaefer100: {logistic: 56.67 ± 24.94, svm: 58.33 ± 17.08, mgrl: 68.33 ± 18.93, mgt: 65.00 ± 22.91, metaformer: 61.67 ± 25.87, leenet: 58.33 ± 17.08, aidfusion: 75.00 ± 13.44}
  ablations:
    paper: AIDFusion
    item: Ablation
    study: 05_ablations
    cohorts: [ADNI]
    claim: Accuracy of {column} in the ablation {row}
    cells:
      no_components: {aidfusion: 63.99 ± 4.34}
      no_incompatible_nodes: {aidfusion: 66.82 ± 1.25}
      no_message_passing: {aidfusion: 66.58 ± 1.72}
      no_subject_consistency: {aidfusion: 66.37 ± 1.56}
      no_population_consistency: {aidfusion: 65.91 ± 2.08}
      default: {aidfusion: 67.57 ± 2.04}
  table10:
    paper: AIDFusion
    item: Table 10
    study: 03_more_atlases
    cohorts: [ADNI]
    claim: Accuracy of {column} on {row}
    cells:
      aal116+schaefer100: {mgrl: 62.74 ± 3.55, mgt: 63.99 ± 4.34, metaformer: 66.52 ± 2.63, leenet: 64.63 ± 1.34, aidfusion: 67.57 ± 2.04}
      aal116+ho48: {mgrl: 64.48 ± 1.68, mgt: 60.48 ± 1.91, metaformer: 64.48 ± 1.68, leenet: 64.48 ± 1.58, aidfusion: 65.99 ± 2.62}
      schaefer100+ho48: {mgrl: 57.92 ± 2.82, mgt: 60.64 ± 3.52, metaformer: 65.23 ± 3.25, leenet: 63.42 ± 1.82, aidfusion: 65.91 ± 1.80}
      aal116+schaefer100+ho48: {mgrl: 56.63 ± 4.66, mgt: 62.89 ± 1.28, metaformer: 66.33 ± 2.80, leenet: 64.40 ± 1.71, aidfusion: 66.59 ± 1.77}
  table11:
    paper: AIDFusion
    item: Table 11
    study: 03_more_atlases
    cohorts: [ABIDE]
    claim: Accuracy of {column} on {row}
    cells:
      aal116+schaefer100: {mgrl: 61.56 ± 4.90, mgt: 63.32 ± 3.90, metaformer: 61.27 ± 4.05, leenet: 61.28 ± 3.12, aidfusion: 66.35 ± 3.26}
      aal116+basc122: {mgrl: 60.80 ± 5.12, mgt: 58.49 ± 5.64, metaformer: 62.92 ± 5.79, leenet: 60.01 ± 4.00, aidfusion: 65.97 ± 3.60}
      schaefer100+basc122: {mgrl: 63.14 ± 4.17, mgt: 59.90 ± 3.46, metaformer: 62.53 ± 3.78, leenet: 59.12 ± 4.20, aidfusion: 64.79 ± 2.80}
      aal116+schaefer100+basc122: {mgrl: 63.62 ± 4.57, mgt: 62.84 ± 3.85, metaformer: 65.80 ± 5.61, leenet: 60.19 ± 3.77, aidfusion: 66.65 ± 4.14}
  table12:
    paper: AIDFusion
    item: Table 12
    study: 04_resolution
    cohorts: [ABIDE]
    claim: Accuracy of {column} on {row}
    cells:
      aal116+schaefer100: {aidfusion: 66.35 ± 3.26}
      aal116+schaefer200: {aidfusion: 65.03 ± 5.10}
      aal116+schaefer500: {aidfusion: 64.72 ± 4.80}
      aal116+schaefer1000: {aidfusion: 63.15 ± 2.80}
  table13:
    paper: AIDFusion
    item: Table 13
    study: 06_hyperparameters
    cohorts: [ADNI]
    claim: Accuracy of {column} with the setting {row}
    cells:
      default: {aidfusion: 67.57 ± 2.04}
      lambda_subject=1: {aidfusion: 66.97 ± 1.95}
      lambda_subject=100: {aidfusion: 66.21 ± 2.34}
      lambda_population=1: {aidfusion: 66.44 ± 2.88}
      lambda_population=100: {aidfusion: 66.89 ± 2.10}
      lambda_entropy=1e-06: {aidfusion: 67.04 ± 2.20}
      lambda_entropy=0.0001: {aidfusion: 67.04 ± 2.21}
      lambda_orthogonal=0.1: {aidfusion: 66.82 ± 1.98}
      lambda_orthogonal=10: {aidfusion: 66.82 ± 2.64}
  toy:
    paper: maLRR
    item: Section A
    study: 07_synthetic_adaptation
    claim: Accuracy of {column} on the synthetic {row} domain
    caution: The paper's generator is not published, so ours differs.
    cells:
      target: {baseline1: 93.50, lrr: 75.50, rdalr: 89.00, tca: 85.50, dae: 71.50, malrr1: 83.00, malrr: 96.00}
  # Our copy breaks off in USM, and repeats NYU's LRR row under Olin; that cell is left out.
  sites_aal116:
    paper: maLRR
    item: Table SIII
    study: 09_multisite
    cohorts: [ABIDE]
    claim: Accuracy of {column} on {row}, from 15 sources, under AAL116
    pooled: Accuracy of maLRR over the sites, under AAL116
    caution: &positive The paper's sensitivities appear to take controls as positive, so only accuracies are compared.
    claimed: [malrr]
    cells:
      CALTECH: {baseline1: 56.45 ± 1.95, lrr: 61.81 ± 9.55, tca: 62.50 ± 3.54, dae: 60.00 ± 3.43, malrr1: 60.20 ± 3.26, malrr: 64.77 ± 5.17}
      KKI: {baseline1: 59.46 ± 3.82, lrr: 60.81 ± 1.91, tca: 64.86 ± 3.82, dae: 63.51 ± 1.91, malrr1: 62.16 ± 3.82, malrr: 67.54 ± 1.24}
      NYU: {baseline1: 61.50 ± 7.33, lrr: 61.89 ± 3.02, tca: 65.85 ± 3.45, dae: 63.72 ± 4.31, malrr1: 60.49 ± 0.86, malrr: 68.27 ± 2.27}
      MAX_MUN: {baseline1: 60.53 ± 1.24, lrr: 62.28 ± 8.68, tca: 63.16 ± 7.44, dae: 61.40 ± 2.48, malrr1: 64.04 ± 6.20, malrr: 66.67 ± 9.43}
      LEUVEN: {baseline1: 59.63 ± 2.48, lrr: 57.88 ± 1.05, tca: 58.77 ± 1.24, dae: 60.53 ± 1.24, malrr1: 59.63 ± 4.96, malrr: 62.28 ± 6.20}
      OHSU: {baseline1: 54.37 ± 1.13, lrr: 58.70 ± 3.07, tca: 60.19 ± 3.26, dae: 60.87 ± 2.47, malrr1: 57.35 ± 1.04, malrr: 64.01 ± 1.48}
      OLIN: {baseline1: 60.00 ± 5.66, tca: 66.00 ± 2.83, dae: 62.00 ± 8.49, malrr1: 62.00 ± 1.14, malrr: 70.29 ± 5.12}
      PITT: {baseline1: 58.33 ± 2.36, lrr: 60.00 ± 9.43, tca: 65.00 ± 7.07, dae: 63.33 ± 4.71, malrr1: 61.67 ± 1.18, malrr: 70.00 ± 2.36}
      SBL: {baseline1: 59.45 ± 1.95, lrr: 60.37 ± 4.31, tca: 62.20 ± 2.59, dae: 61.59 ± 2.59, malrr1: 64.02 ± 6.04, malrr: 67.66 ± 3.14}
      SDSU: {baseline1: 59.26 ± 5.24, lrr: 61.11 ± 2.62, tca: 64.81 ± 2.62, dae: 62.96 ± 5.24, malrr1: 61.11 ± 2.62, malrr: 66.47 ± 2.84}
      STANFORD: {baseline1: 58.57 ± 2.02, lrr: 60.00 ± 4.04, tca: 64.29 ± 2.02, dae: 62.86 ± 4.04, malrr1: 61.43 ± 1.01, malrr: 67.67 ± 1.42}
      TRINITY: {baseline1: 58.33 ± 1.68, lrr: 60.71 ± 5.05, tca: 64.29 ± 6.73, dae: 63.10 ± 8.42, malrr1: 61.90 ± 3.37, malrr: 66.59 ± 9.32}
      UCLA: {baseline1: 60.14 ± 0.96, lrr: 62.16 ± 1.91, tca: 66.89 ± 4.78, dae: 67.57 ± 3.82, malrr1: 64.19 ± 0.96, malrr: 68.92 ± 5.73}
      UM: {baseline1: 59.73 ± 0.63, lrr: 62.39 ± 3.13, tca: 65.93 ± 4.38, dae: 66.37 ± 3.75, malrr1: 64.60 ± 6.26, malrr: 69.05 ± 3.37}
      USM: {baseline1: 61.67 ± 2.36, lrr: 64.17 ± 5.89}
  # In our copy the site labels have slipped against the rows. A block of six rows is kept where both its place in the
  # order and the denominators of its accuracies (Table SI's site sizes) name the same site.
  sites_cc200:
    paper: maLRR
    item: Table SIV
    study: 09_multisite
    cohorts: [ABIDE]
    claim: Accuracy of {column} on {row}, from 15 sources, under CC200
    pooled: Accuracy of maLRR over the sites, under CC200
    caution: *positive
    claimed: [malrr]
    cells:
      CALTECH: {baseline1: 57.73 ± 1.74, lrr: 61.90 ± 6.73, tca: 69.05 ± 3.37, dae: 66.67 ± 6.73, malrr1: 59.52 ± 3.37, malrr: 74.12 ± 1.54}
      KKI: {baseline1: 58.97 ± 7.25, lrr: 61.54 ± 3.63, tca: 66.67 ± 3.63, dae: 65.38 ± 5.44, malrr1: 56.58 ± 0.93, malrr: 73.33 ± 9.43}
      NYU: {baseline1: 64.50 ± 4.18, lrr: 65.09 ± 5.02, tca: 68.93 ± 4.18, dae: 66.57 ± 3.77, malrr1: 71.47 ± 1.86, malrr: 78.10 ± 1.02}
      MAX_MUN: {baseline1: 57.14 ± 1.35, lrr: 60.71 ± 5.05, tca: 61.90 ± 3.37, dae: 67.75 ± 2.09, malrr1: 63.10 ± 1.68, malrr: 71.15 ± 2.72}
      LEUVEN: {baseline1: 56.90 ± 2.44, lrr: 61.21 ± 3.66, tca: 66.38 ± 3.66, dae: 64.65 ± 6.10, malrr1: 62.07 ± 7.31, malrr: 70.71 ± 1.01}
      OHSU: {baseline1: 55.77 ± 8.16, lrr: 63.04 ± 3.07, tca: 67.39 ± 9.22, dae: 65.22 ± 1.30, malrr1: 60.87 ± 6.15, malrr: 76.90 ± 4.38}
      OLIN: {baseline1: 54.00 ± 1.41, lrr: 62.00 ± 0.85, tca: 64.00 ± 1.70, dae: 64.00 ± 1.13, malrr1: 63.46 ± 1.90, malrr: 67.31 ± 2.45}
      PITT: {baseline1: 58.75 ± 0.88, lrr: 62.50 ± 1.06, tca: 67.50 ± 3.53, dae: 68.75 ± 5.30, malrr1: 59.08 ± 5.77, malrr: 72.81 ± 2.68}
      TRINITY: {baseline1: 59.76 ± 1.72, lrr: 62.20 ± 1.72, tca: 67.07 ± 5.17, dae: 70.73 ± 3.45, malrr1: 64.63 ± 5.17, malrr: 75.48 ± 7.74}
      UCLA: {baseline1: 65.54 ± 0.96, lrr: 63.51 ± 5.73, tca: 69.59 ± 2.87, dae: 68.92 ± 3.82, malrr1: 66.22 ± 1.91, malrr: 75.58 ± 4.76}
      UM: {baseline1: 60.58 ± 1.36, lrr: 64.90 ± 6.12, tca: 67.31 ± 2.72, dae: 69.23 ± 1.22, malrr1: 63.46 ± 2.72, malrr: 76.92 ± 1.47}
      USM: {baseline1: 65.00 ± 4.71, lrr: 63.94 ± 6.12, tca: 66.25 ± 2.72, dae: 70.00 ± 2.36, malrr1: 68.33 ± 2.43, malrr: 76.67 ± 3.43}
  unbalanced:
    paper: maLRR
    item: Figure S2
    study: 09_multisite
    cohorts: [ABIDE]
    claim: Accuracy of {column} on NYU with 20% of the autism scans, under {row}
    cells:
      aal116: {baseline1: 57.93, malrr: 58.51}
      cc200: {malrr1: 61.54, malrr: 68.05}

# A claim with a `published` value describes its own cohort alone. One without can be tried on a substitute.
claims:
  classes/ABIDE:
    {paper: AIDFusion, item: Table 7, study: 01_data_prep, cohorts: [ABIDE], published: "1025 (537, 488)",
     claim: "Scans in ABIDE, and in each of its classes", doubt: our copy of the data}
  classes/ADNI:
    {paper: AIDFusion, item: Table 7, study: 01_data_prep, cohorts: [ADNI], published: "1327 (819, 179, 102, 89, 73, 65)",
     claim: "Scans in ADNI, and in each of its classes", doubt: our copy of the data}
  classes/PPMI:
    {paper: AIDFusion, item: Table 7, study: 01_data_prep, cohorts: [PPMI], published: "209 (113, 67, 15, 14)",
     claim: "Scans in PPMI, and in each of its classes", doubt: our copy of the data}
  classes/Mātai:
    {paper: AIDFusion, item: Table 7, study: 01_data_prep, cohorts: [Mātai], published: "60 (35, 25)",
     claim: "Scans in Mātai, and in each of its classes", doubt: our copy of the data}
  notation:
    {paper: AIDFusion, item: Table 6, study: 01_data_prep,
     claim: "Notation",
     caution: "There is nothing to measure; docs/aidfusion.md gives the equations."}
  software:
    {paper: AIDFusion, item: Table 8, study: 01_data_prep,
     claim: "Versions of the software",
     caution: "There is nothing to measure; provenance.json gives ours."}
  cerebellum:
    {paper: AIDFusion, item: Figure 3, study: 01_data_prep,
     claim: "AAL116 covers the cerebellum and Schaefer100 does not", doubt: ""}
  template:
    {paper: AIDFusion, item: Figure 4, study: 01_data_prep,
     claim: "The atlases share the space of the MNI template", doubt: ""}
  adjacency:
    {paper: AIDFusion, item: Figure 5, study: 01_data_prep,
     claim: "The adjacency between Schaefer100 and AAL116 at k = 5 is asymmetric", doubt: ""}
  site_classes:
    {paper: maLRR, item: Table SI, study: 01_data_prep, cohorts: [ABIDE], published: "432 autism, 369 control",
     claim: "Scans of each class at the 16 sites", doubt: our copy of the data,
     caution: "The table sums to about the reverse of the text, and its site sizes track a mean framewise displacement below 0.2 mm."}
  site_ages:
    {paper: maLRR, item: Table SI, study: 01_data_prep, cohorts: [ABIDE], published: "16.34",
     claim: "Mean age of the autism group at KKI", doubt: "", any_copy: true}
  main/ABIDE:
    {paper: AIDFusion, item: Main results, study: 02_main_results, cohorts: [ABIDE], published: "66.35 ± 3.26",
     claim: "Accuracy of AIDFusion on ABIDE"}
  main/ADNI:
    {paper: AIDFusion, item: Main results, study: 02_main_results, cohorts: [ADNI], published: "67.57 ± 2.04",
     claim: "Accuracy of AIDFusion on ADNI"}
  main/PPMI:
    {paper: AIDFusion, item: Main results, study: 02_main_results, cohorts: [PPMI], published: "66.00 ± 4.71",
     claim: "Accuracy of AIDFusion on PPMI"}
  main/Mātai:
    {paper: AIDFusion, item: Main results, study: 02_main_results, cohorts: [Mātai], published: "75.00 ± 13.44",
     claim: "Accuracy of AIDFusion on Mātai"}
  released/ABIDE:
    {paper: AIDFusion, item: Main results, study: 02_main_results, cohorts: [ABIDE], published: "66.35 ± 3.26",
     claim: "Accuracy of AIDFusion on ABIDE, with the behaviour of the released code", doubt: ""}
  main/best:
    {paper: AIDFusion, item: Main results, study: 02_main_results, cohorts: [ABIDE, ADNI, PPMI, Mātai],
     claim: "AIDFusion beats MultiLR, MultiSVM, MGRL, MGT, METAFormer and LeeNet"}
  focus/svm:
    {paper: maLRR, item: Table III, study: 02_main_results, cohorts: [ABIDE], published: "71.88",
     claim: "Accuracy of maLRR with an SVM on NYU, from four sources",
     caution: "The table is in the main text; the supplement quotes this value."}
  focus/knn:
    {paper: maLRR, item: Table IV, study: 02_main_results, cohorts: [ABIDE], published: "73.44",
     claim: "Accuracy of maLRR with k-NN on NYU, from four sources",
     caution: "The published value is second-hand."}
  sites/best:
    {paper: maLRR, item: Five sites, study: 02_main_results, cohorts: [ABIDE],
     claim: "maLRR beats Baseline-1, LRR, RDALR, TCA, DAE and maLRR-1 over the five sites"}
  table10/best:
    {paper: AIDFusion, item: Table 10, study: 03_more_atlases, cohorts: [ADNI],
     claim: "AIDFusion beats the other four methods on every set of atlases"}
  table10/pair:
    {paper: AIDFusion, item: Table 10, study: 03_more_atlases, cohorts: [ADNI],
     claim: "AIDFusion does better with the main pair of atlases than with all three"}
  table11/best:
    {paper: AIDFusion, item: Table 11, study: 03_more_atlases, cohorts: [ABIDE],
     claim: "AIDFusion beats the other four methods on every set of atlases"}
  table11/all/mgrl:
    {paper: AIDFusion, item: Table 11, study: 03_more_atlases, cohorts: [ABIDE],
     claim: "MGRL does better with three atlases than with any two"}
  table11/all/metaformer:
    {paper: AIDFusion, item: Table 11, study: 03_more_atlases, cohorts: [ABIDE],
     claim: "METAFormer does better with three atlases than with any two"}
  table11/all/aidfusion:
    {paper: AIDFusion, item: Table 11, study: 03_more_atlases, cohorts: [ABIDE],
     claim: "AIDFusion does better with three atlases than with any two"}
  table12/best:
    {paper: AIDFusion, item: Table 12, study: 04_resolution, cohorts: [ABIDE],
     claim: "The best partner for AAL116 has a similar number of regions"}
  ablation:
    {paper: AIDFusion, item: Ablation, study: 05_ablations, cohorts: [ADNI],
     claim: "Removing any of the four components lowers the accuracy"}
  pooled_difference:
    {paper: AIDFusion, item: Figure 7, study: 05_ablations, cohorts: [ADNI],
     claim: "Subject-level consistency shrinks the difference ΔĤ between atlases"}
  similarity_difference:
    {paper: AIDFusion, item: Figure 8, study: 05_ablations, cohorts: [ADNI],
     claim: "Population-level consistency shrinks the difference ΔG between atlases"}
  attention_balance:
    {paper: AIDFusion, item: Figure 9, study: 05_ablations, cohorts: [ADNI],
     claim: "Incompatible nodes balance the attention of the two atlases"}
  search/ABIDE:
    {paper: AIDFusion, item: Table 9, study: 06_hyperparameters, cohorts: [ABIDE], published: "k 10; λ 10, 0.1, 0.01, 1; rate 0.0001 to 0.00006",
     claim: "These settings are the best on ABIDE's validation data"}
  search/ADNI:
    {paper: AIDFusion, item: Table 9, study: 06_hyperparameters, cohorts: [ADNI], published: "k 5; λ 10, 10, 0.00001, 1; rate 0.00008 to 0.00006",
     claim: "These settings are the best on ADNI's validation data"}
  search/PPMI:
    {paper: AIDFusion, item: Table 9, study: 06_hyperparameters, cohorts: [PPMI], published: "k 5; λ 10, 10, 0.0001, 1; rate 0.0001 to 0.00006",
     claim: "These settings are the best on PPMI's validation data"}
  search/Mātai:
    {paper: AIDFusion, item: Table 9, study: 06_hyperparameters, cohorts: [Mātai], published: "k 5; λ 0.01, 1, 0.001, 1; rate 0.0007 to 0.00006",
     claim: "These settings are the best on Mātai's validation data"}
  table13/stable:
    {paper: AIDFusion, item: Table 13, study: 06_hyperparameters, cohorts: [ADNI],
     claim: "A tenfold change in any λ moves the accuracy by less than 1 point",
     caution: "The paper's own table has changes of up to 1.36 points."}
  toy/best:
    {paper: maLRR, item: Section A, study: 07_synthetic_adaptation,
     claim: "maLRR beats the six other methods on the synthetic domains", doubt: our generator,
     caution: "The paper's generator is not published, so ours differs."}
  toy/compact:
    {paper: maLRR, item: Figure S1, study: 07_synthetic_adaptation,
     claim: "maLRR brings the three domains closer together than RDALR does", doubt: our generator,
     caution: "The paper's generator is not published, so ours differs."}
  epochs:
    {paper: AIDFusion, item: Efficiency, study: 08_convergence, cohorts: [ABIDE], published: "48.5 ± 19.0",
     claim: "Epochs that AIDFusion trains for on ABIDE"}
  levels_off:
    {paper: maLRR, item: Figure S4, study: 08_convergence, cohorts: [ABIDE],
     claim: "The objective levels off by iteration 40 for every target site"}
  sites_aal116/best:
    {paper: maLRR, item: Table SIII, study: 09_multisite, cohorts: [ABIDE],
     claim: "maLRR beats the five other methods over all sites, under AAL116"}
  sites_cc200/best:
    {paper: maLRR, item: Table SIV, study: 09_multisite, cohorts: [ABIDE],
     claim: "maLRR beats the five other methods over all sites, under CC200"}
  fewer_sources:
    {paper: maLRR, item: Section B, study: 09_multisite, cohorts: [ABIDE],
     claim: "NYU scores higher from four sources (71.88%) than from 15 (68.27%)"}
  unbalanced/aal116/best:
    {paper: maLRR, item: Figure S2, study: 09_multisite, cohorts: [ABIDE],
     claim: "maLRR beats the four other methods with 20% of the autism scans, under AAL116"}
  unbalanced/cc200/best:
    {paper: maLRR, item: Figure S2, study: 09_multisite, cohorts: [ABIDE],
     claim: "maLRR beats the four other methods with 20% of the autism scans, under CC200"}
  unbalanced/trend:
    {paper: maLRR, item: Figure S2, study: 09_multisite, cohorts: [ABIDE],
     claim: "maLRR's accuracy is lower with 20% of the autism scans than with 80%"}
  attention/aal116:
    {paper: AIDFusion, item: Figure 6, study: 10_interpretation, cohorts: [ABIDE],
     claim: "Under AAL116, attention highlights the visual, default-mode and frontoparietal networks"}
  attention/schaefer100:
    {paper: AIDFusion, item: Figure 6, study: 10_interpretation, cohorts: [ABIDE],
     claim: "Under Schaefer100, attention highlights the visual and dorsal attention networks"}
  frequent_regions:
    {paper: maLRR, item: Figure S3, study: 10_interpretation, cohorts: [ABIDE], published: "MFG, ORBinf, CRBL3",
     claim: "Regions that recur in the top ten connections"}
  top_connections:
    {paper: maLRR, item: Table SII, study: 10_interpretation, cohorts: [ABIDE], published: "ten pairs of AAL116 regions",
     claim: "The top ten connections on NYU"}
