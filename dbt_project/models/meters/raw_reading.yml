models:
  - name: raw_reading
    description: >-
      The readings as delivered: one row for each row of each file.
    config:
      materialized: view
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
      - name: _file
        description: The landing file.
      - name: _row
        description: The row's number in that file.
