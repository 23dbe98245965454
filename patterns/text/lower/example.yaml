- title: An email address
  params: {fields: [email]}
  input: [{email: Sales@Example.COM}]
  expected: [{email: sales@example.com}]
