version: 2

models:
  - name: clean_payments
    description: One row for each payment that counts as revenue.
    config:
      materialized: table
      tags: [payments]
      meta:
        weir: {owner: finance}
    columns:
      - name: payment_id
        data_tests: [unique]
      - name: amount_cents
        data_tests: [not_null]
      - name: region_id
        description: A payment in no known region would drop out of the mart.
        data_tests:
          - not_null
          - relationships:
              name: region_is_known
              arguments: {to: ref('dim_region'), field: region_id}
