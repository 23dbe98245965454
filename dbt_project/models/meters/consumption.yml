models:
  - name: consumption
    description: >-
      One row for each subscriber and month: the corrected index, less that of the calendar month before.
      There is no row where that month's reading is missing.
    config:
      meta:
        weir: { period: period, lookback: 1 }
    data_tests:
      - key_unique:
          description: No subscriber and period repeat.
          arguments: { columns: [subscriber, period] }
      - row_ratio:
          description: Each month has about as many rows as the months around it.
          arguments:
            tolerance: 0.02
            # A month that was delivered must have rows, but the first has no month before it.
            periods_from: ref('raw_reading')
            skip_first: 1
    columns:
      - name: subscriber
        description: The subscriber's id.
      - name: period
        description: The month, as `2026-07`.
      - name: region
        description: The subscriber's region.
      - name: type
        description: "`residential` or `commercial`."
      - name: consumption_m3
        description: Cubic metres used in the month, times `commercial_factor` for a commercial subscriber.
        data_tests:
          - no_negative:
              description: A meter does not run backwards.
          - ceiling:
              description: No subscriber uses more than 200 cubic metres in a month.
              arguments: { max_value: 200 }
