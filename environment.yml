# Builds, runs and tests Scoter. The linters have environment-lint.yml, because clang-tools
# doesn't solve together with these.
name: scoter
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx=14
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - libduckdb=1.5.1
  - duckdb-cli=1.5.1
  - python-duckdb=1.5.1
  - libarrow-flight=23
  - libboost-headers=1.88
  - cli11=2.7
  - spdlog=1.17
  - libpq=18
  - mariadb-connector-c=3.4
  - libsqlite=3
  - postgresql=18
  - mysql-server=9
  - mysql-client=9
  - gtest=1.18
  - python=3.13
  - pytest=9.1
  - pytz
  - pyarrow=23
  - pandas=2
  - pip
  - pip:
      - tpcgen-cli==4.0.0
