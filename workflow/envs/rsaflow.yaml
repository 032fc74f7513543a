# The libraries of pyproject.toml. Jobs take rsaflow itself from the installation that planned them.
channels:
  - conda-forge
dependencies:
  - python=3.14
  - pip
  - pip:
      - charset-normalizer==3.5.3
      - h5py==3.16.0
      - isal==1.9.1
      - jinja2==3.1.6
      - lazy-loader==0.6
      - matplotlib==3.11.2
      - nibabel==5.5.0
      - nilearn==0.13.1
      - nitransforms==25.1.0
      - numba==0.68.1
      - numpy==2.5.5
      - pandas==3.1.2
      - pydantic==2.14.4
      - pymatreader==1.3.2
      - python-calamine==0.12.0
      - pyyaml==6.0.5
      - scipy==1.18.1
      - snakemake[reports]==9.27.2
      - tfce==0.1.0
      - threadpoolctl==3.8.0
      - xlsxwriter==3.3.8
