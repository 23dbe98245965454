name: shop
profile: shop
models:
  +materialized: table
