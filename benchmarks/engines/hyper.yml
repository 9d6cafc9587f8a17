name: scoter-hyper
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - pip
  - pip:
      - tableauhyperapi==0.0.26963
      - pyarrow==23.*
