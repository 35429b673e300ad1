format: jb-book
root: book/index
parts:
  - caption: Overview
    chapters:
      - file: book/explorer
      - file: book/claims
      - file: book/equations
  - caption: The paper
    chapters:
      - file: notebooks/sec1_introduction
      - file: notebooks/sec2_problem
      - file: notebooks/fig1_structures
      - file: notebooks/sec3_1_feature_noise
      - file: notebooks/fig2_test_noise
      - file: notebooks/sec3_2_class_noise
      - file: notebooks/sec3_3_joint_noise
      - file: notebooks/sec4_1_data
      - file: notebooks/sec4_2_tolerance
      - file: notebooks/fig3_uniform_noise
      - file: notebooks/fig4_random_noise
      - file: notebooks/fig5_noisy_test
      - file: notebooks/fig6_test_sweep
      - file: notebooks/fig7_hidden_variables
      - file: notebooks/sec5_conclusions
  - caption: Beyond the paper
    chapters:
      - file: notebooks/beyond_nursery
      - file: notebooks/class_noise_experiment
      - file: notebooks/joint_noise_experiment
      - file: notebooks/better_estimator
      - file: notebooks/error_bars
      - file: notebooks/wrong_noise
      - file: notebooks/sample_size
      - file: notebooks/uncertain_data
      - file: notebooks/networks
  - caption: Surveys and studies
    chapters:
      - file: notebooks/survey
      - file: notebooks/privacy
      - file: notebooks/diagnostic_study
      - file: notebooks/real_noise
  - caption: Noise that nobody knows
    chapters:
      - file: notebooks/unknown_noise
      - file: notebooks/raters
  - caption: Manual
    chapters:
      - file: book/install
      - file: book/rerun
      - file: notebooks/your_data
      - file: book/files
      - file: book/library
      - file: book/scale
      - file: book/speed
      - file: book/api
      - file: book/notation
      - file: book/changelog
      - file: book/contributing
      - file: book/references
