name: scoter-duckdb2
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - pip
  - pip:
      - duckdb==2.0.1
      - pyarrow==23.*
