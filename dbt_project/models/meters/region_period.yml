models:
  - name: region_period
    description: >-
      Total consumption: one row for each region and month.
    config:
      meta:
        weir: { period: period }
    data_tests:
      - cell_completeness:
          description: Every region has a total in every month.
          arguments:
            group_column: region
            periods_from: ref('raw_reading')
            skip_first: 1
    columns:
      - name: region
        description: The subscriber's region.
      - name: period
        description: The month, as `2026-07`.
      - name: total_m3
        description: Cubic metres used.
        data_tests:
          - volatility:
              description: A total is within 30% of its region's median. It only warns, as a real correction trips it.
              arguments: { group_column: region, tolerance: 0.3 }
              config: { severity: warn }
