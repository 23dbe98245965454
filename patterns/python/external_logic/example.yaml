- title: A function on a pandas frame
  params: {path: example.py, engine: pandas, args: {factor: 100}}
  input: [{id: 1, amount: 3}, {id: 2, amount: null}]
  expected: [{id: 1, amount: 300}, {id: 2, amount: null}]
