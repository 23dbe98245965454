weir:
  target: dev
  outputs:
    dev:
      # There is no `path`: weir points dbt at a private candidate.
      type: duckdb
      threads: 1
    trino:
      # The defaults are those of the cluster that `make trino` starts.
      type: trino
      host: "{{ env_var('WEIR_TRINO_HOST', '127.0.0.1') }}"
      port: "{{ env_var('WEIR_TRINO_PORT', '18480') | as_number }}"
      user: "{{ env_var('WEIR_TRINO_USER', 'weir') }}"
      database: iceberg
      schema: "{{ env_var('WEIR_TRINO_SCHEMA', 'sample') }}"
      threads: 2
      weir:
        staging_catalog: hive
        # A folder that the server sees under the same path, or a URI such as s3://bucket/staging.
        staging_location: "{{ env_var('WEIR_TRINO_STAGING', '.weir/staging') }}"
