format: 1
name: cni
cohort:
  folder: CNI
  pattern: '*Training*|*Validation*'
  confounds:
  - WISC_FSIQ
  - Edinburgh_Handedness
obtain: Clone 2019_CNI_TrainingRelease, 2019_CNI_ValidationRelease and 
  2019_CNI_TestRelease from github.com/mdschirmer into that folder; 
  docs/results.md has the commands.
positive_class: ADHD
atlases:
- aal116
- cc200
study:
  confound_names:
    WISC_FSIQ: IQ
    Edinburgh_Handedness: handedness
  evaluations:
    the test release: test_release/adhd_logistic
