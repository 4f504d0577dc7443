# conda env create -f environment.yml && conda activate lp && make report
# The dependencies are listed once, in pyproject.toml.
name: lp
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14  # or later; onnxruntime, for the sentence encoder, has no build for 3.15
  - pip
  - make
  - pip:
      - --editable .[report]
