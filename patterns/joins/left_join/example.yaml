- title: Orders and their payments
  params: {reference: payments, on: order_id}
  input: [{order_id: 1}, {order_id: 2}]
  links:
    payments: [{order_id: 1, paid: 4}, {order_id: 1, paid: 6}]
  expected: [{order_id: 1, paid: 4}, {order_id: 1, paid: 6}, {order_id: 2, paid: null}]
