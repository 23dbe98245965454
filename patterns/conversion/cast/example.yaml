- title: Text to numbers
  params: {columns: {quantity: int, price: "decimal(10,2)"}}
  input:
    - {quantity: "3", price: "2.499"}
    - {quantity: ten, price: "1"}
    - {quantity: "1.5", price: "1"}
  expected:
    - {quantity: 3, price: 2.5}
  failed_rules: {quantity_type: 2}
