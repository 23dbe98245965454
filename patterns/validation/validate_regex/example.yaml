- title: Meter numbers
  params: {field: meter, pattern: '[A-Z]\d{3}'}
  input: [{meter: A123}, {meter: A1234}, {meter: null}]
  expected: [{meter: A123}, {meter: null}]
  failed_rules: {meter_regex: 1}
