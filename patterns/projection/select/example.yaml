- title: Two of three columns
  params: {columns: [id, email]}
  input:
    - {id: 1, email: a@example.com, note: call back}
  expected:
    - {id: 1, email: a@example.com}
