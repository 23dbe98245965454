models:
  - name: freshness
    description: >-
      One row that says how much was delivered and how much is served.
    columns:
      - name: raw_rows
        description: Rows delivered.
      - name: served_regions
        description: Regions in `region_serving`.
