# Jobs call the Python that runs Snakemake, where rsaflow is installed, and need no other program.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
