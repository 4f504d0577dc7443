# conda env create -f environment.yml && conda activate lp && make report
# The dependencies are listed once, in pyproject.toml.
name: lp
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - pip
  - make
  - pip:
      - --editable .[report]
