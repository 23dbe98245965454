description: Each repair order as it stands now, from the log of its changes.
owner: field-operations
tags: [repairs]
stage: ready

inputs:
  events: work_order_events

transformations:
  - {phase: pre, lower: [crew, status]}
  - phase: pre
    deduplicate: {on: [order_id], sort_by: [updated_at]}
  - date_diff: {field: hours_open, from_col: opened_at, to_col: updated_at, unit: hours}

model:
  fields:
    - {name: order_id, type: long, required: true}
    - {name: crew, type: string, required: true}
    - {name: status, type: string, accepted_values: [open, done, cancelled]}
    - {name: hours_open, type: long, min: 0, description: From its opening to its last change.}

primary_key: [order_id]
