version: 2

models:
  - name: revenue_mart
    description: One row for each region that has revenue.
    config:
      materialized: table
      tags: [payments]
      meta:
        weir:
          owner: finance
          release:
            audiences: [finance, partners]
            small_groups: {count: customer_count, k: 5, keys: [region_name], action: suppress}
    columns:
      - name: revenue_cents
        data_tests: [not_null]

exposures:
  - name: revenue_dashboard
    type: dashboard
    description: Revenue by region, for the monthly close.
    owner: {name: finance}
    depends_on:
      - ref('revenue_mart')
