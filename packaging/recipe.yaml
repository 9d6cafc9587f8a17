# `./dev package` builds this.
context:
  duckdb: ${{ env.get("DUCKDB_VERSION") }}.*

package:
  name: scoter
  version: ${{ env.get("SCOTER_VERSION") }}

source:
  path: ..

build:
  script:
    env:
      CCACHE_DIR: ${{ env.get("CCACHE_DIR") }}
      CCACHE_SLOPPINESS: ${{ env.get("CCACHE_SLOPPINESS") }}
      CMAKE_CXX_COMPILER_LAUNCHER: ccache
      DUCKDB_SOURCE_DIR: ${{ env.get("DUCKDB_SOURCE_DIR") }}
    # rattler-build would choose make, and so one core.
    content:
      - sed -i 's/duckdb==[0-9.]*/duckdb==${{ env.get("DUCKDB_VERSION") }}/' pyproject.toml
      - CMAKE_GENERATOR=Ninja python -m pip install --no-deps --no-build-isolation -C build-dir=build --verbose .
  dynamic_linking:
    # DuckDB reads the extension's last bytes, which patching its search path would move.
    binary_relocation: ["bin/*", "**/*.so"]
    rpaths: [lib, lib/mariadb]

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ compiler("cxx") }}
    - ${{ stdlib("c") }}
    - ccache
    - cmake 4.4.*
    - ninja
  host:
    - cli11 2.7.*
    - cpp-httplib 0.43.*
    - libabseil
    - libarrow 23.*
    - libarrow-flight 23.*
    - libarrow-flight-sql 23.*
    - libboost-headers 1.88.*
    - libduckdb ${{ duckdb }}
    - libgrpc
    - libpq 18.*
    - libsqlite 3.*
    - fmt
    - mariadb-connector-c 3.4.*
    - nanobind 2.12.*
    - nlohmann_json 3.12.*
    - openssl
    - pip
    - prometheus-cpp 1.3.*
    - python 3.13.*
    - scikit-build-core 1.1.*
    - spdlog 1.17.*
  run:
    - cloudpickle >=3
    - duckdb-cli ${{ duckdb }}
    - duckdb-extension-httpfs ${{ duckdb }}
    - libduckdb ${{ duckdb }}
    - mariadb-connector-c 3.4.*
    - numpy
    - pyarrow 23.*
    - python
    - python-duckdb ${{ duckdb }}
    - pytz
    - tqdm
    - typing_extensions
  ignore_run_exports:
    from_package: [cli11, cpp-httplib]

about:
  summary: DuckDB across many machines and many databases
  license: MIT
  license_file: LICENSE
