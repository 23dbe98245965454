models:
  - name: type_period
    description: >-
      Total consumption: one row for each type of subscriber and month.
    config:
      meta:
        weir: { period: period }
    columns:
      - name: type
        description: "`residential` or `commercial`."
      - name: period
        description: The month, as `2026-07`.
      - name: total_m3
        description: Cubic metres used.
