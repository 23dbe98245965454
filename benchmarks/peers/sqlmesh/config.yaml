gateways:
  local:
    connection:
      type: duckdb
      database: warehouse.duckdb

default_gateway: local

model_defaults:
  dialect: duckdb

disable_anonymized_analytics: true
