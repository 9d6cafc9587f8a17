name: scoter-lint
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang=22.1.0
  - clang-format=22.1.0
  - clang-tools=22.1.0
  - python=3.13
  - mypy=1.20
  - ruff=0.16
  - shellcheck=0.11
