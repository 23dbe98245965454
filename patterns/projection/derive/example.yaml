- title: A line's total
  params: {field: total, sql: quantity * price}
  input:
    - {quantity: 3, price: 2.5}
    - {quantity: null, price: 4.0}
  expected:
    - {quantity: 3, price: 2.5, total: 7.5}
    - {quantity: null, price: 4.0, total: null}
