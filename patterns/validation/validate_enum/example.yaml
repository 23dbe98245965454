- title: Known statuses
  params: {field: status, values: [open, closed], allow_null: false}
  input: [{status: open}, {status: Open}, {status: null}]
  expected: [{status: open}]
  failed_rules: {status_enum: 2}
