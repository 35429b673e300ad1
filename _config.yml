title: leeway
author: the leeway contributors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [".*", "**/.*", "notebooks/*.py", "leeway", "tests"]

execute:
  execute_notebooks: "off"  # `leeway build` executes them; Jupyter Book's cache would go stale
  stderr_output: error

parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath]

# Once the repository is public, give its address here. Then binderhub_url adds launch buttons, and
# use_repository_button a link to the source.
repository:
  url: ""
  branch: main
launch_buttons:
  binderhub_url: ""  # https://mybinder.org
  notebook_interface: jupyterlab

html:
  use_repository_button: false
  favicon: book/_static/icon.svg
  use_multitoc_numbering: false
latex:
  use_jupyterbook_latex: false

sphinx:
  recursive_update: true
  config:
    extensions:  # Jupyter Book's own, less Thebe and the toggle buttons, and then ours
      - jupyter_book
      - myst_nb
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_design
      - sphinx_external_toc
      - sphinx.ext.autodoc
      - sphinx.ext.autosummary
      - sphinx.ext.napoleon
      - leeway.companion.site.extension
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_js_files: [[book.js, {defer: defer, priority: 400}]]  # before MathJax
    html_theme_options:
      navbar_persistent: []
      use_fullscreen_button: false
    nitpicky: true
    copybutton_exclude: .linenos, .gp, .go  # prompts and outputs
    numfig: false  # "Figure 3" always means the paper's
    myst_heading_anchors: 3
    default_role: literal
    autodoc_typehints: none
    autodoc_member_order: bysource
    toc_object_entries_show_parents: hide
    napoleon_use_param: false
    napoleon_use_rtype: false
    napoleon_custom_sections: [[Attributes, params_style]]
    # What readers call each page's subject. A search that holds one of these puts the page first.
    # Endings, accents and -ise for -ize make no difference, and the paper's numbers need no entry.
    search_keywords:
      book/index: [naive Bayes, noisy data]
      book/explorer: [interactive, demo, slider]
      book/claims: [errata, erratum, typo, mistake, replication, reproducibility]
      book/install: [installation, pip, conda, Windows, setup]
      book/rerun: [command line, CLI, papermill]
      book/files: [CSV, Excel, Stata, SPSS, Parquet, encoding, missing values]
      book/library: [scikit-learn, sklearn, Python, tutorial, getting started]
      book/scale: [Dask, big data, out of core, streaming, parallel]
      book/speed: [benchmark, performance]
      book/notation: [symbols, glossary]
      book/references: [bibliography, citation, cite]
      notebooks/sec2_problem: [naive Bayes, noise matrix, transition matrix, confusion matrix]
      notebooks/sec3_1_feature_noise: [feature noise, attribute noise, noisy features]
      notebooks/fig2_test_noise: [test noise]
      notebooks/sec3_2_class_noise:
        [label noise, class noise, noisy labels, mislabelled, wrong labels, compatibility matrix]
      notebooks/sec4_1_data: [Nursery, dataset, UCI]
      notebooks/fig7_hidden_variables: [EM, expectation maximization, latent variables]
      notebooks/class_noise_experiment: [label noise, noisy labels, mislabelled, label flipping]
      notebooks/better_estimator: [smoothing, Laplace, shrinkage, maximum likelihood, regularization]
      notebooks/error_bars: [confidence interval, credible interval, standard error, coverage]
      notebooks/survey:
        [randomized response, RRT, prevalence, sensitive question, Warner, forced response,
         unrelated question, questionnaire, social desirability, logistic regression]
      notebooks/diagnostic_study:
        [misclassification, misclassified, sensitivity, specificity, prevalence, odds ratio,
         risk ratio, relative risk, epidemiology, case-control, validation study, gold standard,
         imperfect test, screening, false positive, false negative, bias analysis, Rogan-Gladen]
      notebooks/privacy:
        [differential privacy, local differential privacy, LDP, randomized response, epsilon,
         privacy budget]
      notebooks/real_noise: [measurement error, misreporting, self-report, misclassification, NHANES]
      notebooks/wrong_noise: [misspecification, misspecified, robustness, sensitivity analysis]
      notebooks/unknown_noise:
        [label noise, noisy labels, mislabelled, wrong labels, label errors, unknown noise,
         confident learning, cleanlab]
      notebooks/raters:
        [annotators, annotation, raters, labellers, crowdsourcing, crowd, Dawid-Skene,
         majority vote, inter-rater agreement, latent class]
      notebooks/sample_size: [sample size, sample complexity]
      notebooks/uncertain_data: [soft evidence, probabilistic data, unary encoding]
      notebooks/networks: [Bayesian network, dependent features, correlated features]
      notebooks/your_data: [CSV, spreadsheet, my data, own data]
