models:
  - name: deduplicated
    description: >-
      One reading for each subscriber and period: the last delivered, by file name and then row.
    config:
      meta:
        weir: { period: period }
    columns:
      - name: subscriber
        description: The subscriber's id.
      - name: period
        description: The month, as `2026-07`.
      - name: region
        description: The subscriber's region.
      - name: type
        description: "`residential` or `commercial`."
      - name: index
        description: The meter's cumulative index, in `unit`.
      - name: unit
        description: The unit that the producer states.
