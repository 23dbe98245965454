seeds:
  - name: raw_customers
    columns:
      - name: email
        config: {meta: {weir: {classification: restricted}}}
      - name: salary
        config: {meta: {weir: {classification: restricted}}}

models:
  - name: stg_orders
    columns:
      - name: order_id
        data_tests: [unique]
  - name: customers
    columns:
      - name: customer_id
        data_tests: [unique]
      - name: spent
        data_tests: [not_null]
  - name: daily
    columns:
      - name: ordered_on
        data_tests: [unique]
  - name: regions
    config: {contract: {enforced: true}}
    columns:
      - {name: region, data_type: varchar}
      - {name: first_customer, data_type: integer, constraints: [{type: check, expression: first_customer < 4}]}
      - {name: most, data_type: double}

unit_tests:
  - name: fifty_is_large
    model: order_sizes
    given:
      - input: ref('stg_orders')
        rows: [{order_id: 1, amount: 50}]
    expect:
      rows: [{size: large}]
