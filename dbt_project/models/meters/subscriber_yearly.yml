models:
  - name: subscriber_yearly
    description: >-
      Total consumption: one row for each subscriber and year.
    columns:
      - name: subscriber
        description: The subscriber's id.
      - name: year
        description: The calendar year.
      - name: total_m3
        description: Cubic metres used.
