weir:
  target: dev
  outputs:
    dev:
      # There is no `path`: weir points dbt at a private candidate.
      type: duckdb
      threads: 1
