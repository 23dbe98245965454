version: 2

models:
  - name: dim_region
    description: One row for each region.
    config:
      materialized: table
      tags: [payments]
      meta:
        weir: {owner: finance}
    columns:
      - name: region_id
        description: A repeated region would count its payments twice.
        data_tests: [unique]
