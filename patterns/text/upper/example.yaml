- title: A country code
  params: {fields: [country]}
  input: [{country: nl}]
  expected: [{country: NL}]
