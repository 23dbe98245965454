models:
  - name: region_type
    description: >-
      Each region's share of the month's total: one row for each region and month.
    config:
      meta:
        weir: { period: period }
    columns:
      - name: region
        description: The subscriber's region.
      - name: period
        description: The month, as `2026-07`.
      - name: share
        description: From 0 to 1, to 4 places.
