# conda env create -f environment.yml, in a checkout. pyproject.toml pins the Python packages.
name: rsaflow
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip
  - pip:
      - snakemake==9.27.2
      - -e .
