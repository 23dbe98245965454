- title: A second delivery that overlaps the first
  params: {}
  earlier: [{id: 1}, {id: 2}]
  input: [{id: 2}, {id: 3}, {id: 3}]
  expected: [{id: 1}, {id: 2}, {id: 3}, {id: 3}]
