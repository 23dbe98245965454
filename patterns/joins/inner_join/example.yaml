- title: Only orders of known customers
  params: {reference: customers, on: customer_id, key: id, prefix: customer_}
  input: [{order_id: 1, customer_id: 7}, {order_id: 2, customer_id: 8}, {order_id: 3, customer_id: null}]
  links:
    customers: [{id: 7, region: north}, {id: null, region: south}]
  expected: [{order_id: 1, customer_id: 7, customer_region: north}]
