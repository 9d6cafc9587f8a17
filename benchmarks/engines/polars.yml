name: scoter-polars
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - pip
  - pip:
      - polars==2.2.0
      - pyarrow==23.*
