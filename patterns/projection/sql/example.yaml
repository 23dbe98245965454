- title: Totals by name, through a link
  params: >-
    select c.name, sum(o.amount) as total from source o join customers c using (customer_id) group by 1
  input:
    - {customer_id: 1, amount: 5}
    - {customer_id: 1, amount: 7}
  links:
    customers:
      - {customer_id: 1, name: North depot}
  expected:
    - {name: North depot, total: 12}
