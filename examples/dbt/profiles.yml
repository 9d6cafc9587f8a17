scoter_example:
  target: cluster
  outputs:
    cluster:
      type: duckdb
      path: warehouse.duckdb
      threads: 2
      plugins:
        - module: scoter.dbt
      settings:
        scoter_workers: "{{ env_var('SCOTER_WORKERS', '2') }}"
    lake:
      type: duckdb
      extensions: [ducklake]
      attach:
        - path: ducklake:lake.db
          alias: lake
      database: lake
      plugins:
        - module: scoter.dbt
      settings:
        scoter_workers: "{{ env_var('SCOTER_WORKERS', '2') }}"
