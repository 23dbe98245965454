version: 2

sources:
  - name: landing
    tables:
      - name: payments
        description: >
          One row for each attempt to pay. The files also carry legacy_note, which no model reads.
          It is not declared, so the sender may rename or drop it.
        columns:
          - name: payment_id
            data_type: bigint
          - name: customer_id
            data_type: varchar
            description: Identifies a person.
            config:
              meta:
                weir: {classification: restricted}
          - name: region_id
            data_type: integer
          - name: status
            data_type: varchar
            description: paid, settled, pending, failed or refunded.
          - name: amount_cents
            data_type: bigint
          - name: paid_on
            data_type: date

      - name: regions
        description: One row for each sales region.
        columns:
          - name: region_id
            data_type: integer
          - name: region_name
            data_type: varchar
