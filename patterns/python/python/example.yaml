- title: The lengths of months, from no input
  params: {path: example.py, params: {year: 2028, months: [1, 2]}, columns: {month: int, days: int}}
  expected: [{month: 1, days: 31}, {month: 2, days: 29}]
