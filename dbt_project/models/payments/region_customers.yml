version: 2

models:
  - name: region_customers
    description: >
      One row for each region, with the number of people who paid there.
      It is Python, so weir can't see its lineage, and says so.
    config:
      materialized: table
      tags: [payments]
      meta:
        weir: {owner: customer-analytics}
