- title: One column
  params: {from: cust_id, to: customer_id}
  input:
    - {cust_id: 7, tier: pro}
  expected:
    - {customer_id: 7, tier: pro}
- title: A swap
  params: {mappings: {lat: lon, lon: lat}}
  input:
    - {lat: 4.9, lon: 52.4}
  expected:
    - {lat: 52.4, lon: 4.9}
