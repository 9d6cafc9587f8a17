# Its headers, for the wheel.
name: scoter-python
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.10
