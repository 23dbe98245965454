models:
  - name: region_serving
    description: >-
      What is served: one row for each region, with the mean of its monthly totals.
    config:
      meta:
        weir: { serving: true }
    columns:
      - name: region
        description: The subscriber's region.
      - name: avg_m3
        description: Mean cubic metres a month, to 2 places.
