- title: Two of three columns
  params: {columns: [id], rename: {amt: amount}}
  input: [{id: 1, amt: 9.5, note: x}]
  expected: [{id: 1, amount: 9.5}]
