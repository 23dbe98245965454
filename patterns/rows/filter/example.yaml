- title: Positive amounts
  params: {sql: amount > 0}
  input: [{amount: 5}, {amount: 0}, {amount: null}]
  expected: [{amount: 5}]
