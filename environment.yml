# From this folder:  conda env create -f environment.yml
#                    conda run --no-capture-output -n floatlab floatlab start
name: floatlab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.15
  - jupyterlab>=4.6
  - ipywidgets>=8.1
  - numpy>=2.0
  - matplotlib-base>=3.9
  - pip
  - pip:
      # JupyterLab flags the extension of conda-forge's nbgrader 0.9.5 as incompatible.
      - nbgrader==0.9.6
      - -e .
