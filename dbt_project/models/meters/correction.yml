models:
  - name: correction
    description: >-
      The delivered corrections that match a screened reading: the last for each subscriber and period.
    config:
      meta:
        weir: { period: period }
    columns:
      - name: subscriber
        description: The subscriber's id.
      - name: period
        description: The month, as `2026-07`.
      - name: new_index
        description: The index that replaces the one first read.
