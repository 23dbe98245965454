description: How many orders each crew has finished, and how long they took.
owner: field-operations
tags: [repairs]

inputs:
  orders: work_orders

transformations:
  - filter: status = 'done'
  - rollup:
      group_by: [crew]
      aggregations:
        orders_done: count(*)
        mean_hours: avg(hours_open)

primary_key: [crew]

quality:
  dataset_rules:
    - row_count_between: {min: 1}
