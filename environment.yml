name: leeway
channels: [conda-forge]
dependencies:
  - python>=3.11,<3.14
  - numpy>=2,<2.5  # 2.5 draws other multinomial samples than those in the stored outputs
  - scipy>=1.13
  - pandas>=2.2
  - scikit-learn>=1.6
  - formulaic>=1.1
  - matplotlib-base>=3.10
  - seaborn-base>=0.13
  - sympy>=1.13
  - jupyter-book>=1.0.4,<2
  - jupyterlab
  - jupytext>=1.16
  - papermill>=2.6
  - pip
  - pip:
      - --editable .[book,dask,test]
