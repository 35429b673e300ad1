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
    # Search ranks pages by their own words. These are what readers call a subject whose page says
    # it seldom or never. Endings, accents and -ise for -ize make no difference.
    search_keywords:
      book/index: [naive Bayes]
      book/explorer: [interactive, demo, slider]
      book/claims: [erratum, typo, mistake, replication]
      book/install: [setup]
      book/rerun: [CLI]
      book/files: [Excel, Stata, SPSS, spreadsheet]
      book/library: [tutorial, getting started]
      book/scale: [big data, out of core, streaming]
      book/speed: [benchmark, performance]
      book/notation: [glossary]
      book/references: [bibliography]
      notebooks/sec2_problem: [transition matrix, confusion matrix]
      notebooks/sec3_1_feature_noise: [attribute noise]
      notebooks/sec3_2_class_noise: [mislabelled]
      notebooks/sec4_1_data: [Nursery, dataset]
      notebooks/better_estimator: [smoothing, Laplace, regularization, maximum likelihood]
      notebooks/survey:
        [randomized response, RRT, sensitive question, unrelated question, questionnaire,
         social desirability]
      notebooks/diagnostic_study:
        [epidemiology, gold standard, imperfect test, screening, false positive, false negative,
         Rogan-Gladen]
      notebooks/privacy: [LDP, randomized response]
      notebooks/real_noise: [misreporting, self-report]
      notebooks/wrong_noise: [misspecified, robustness, sensitivity analysis]
      notebooks/unknown_noise: [label errors, confident learning, cleanlab]
      notebooks/sample_size: [sample complexity]
      notebooks/uncertain_data: [soft evidence]
      notebooks/raters: [annotators, Dawid-Skene, latent class]
