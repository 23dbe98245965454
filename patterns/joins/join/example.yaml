- title: Two fields of a product
  params:
    {reference: products, on: product_id, key: id, fields: [name, price], prefix: product_, defaults: {name: Unknown}}
  input: [{product_id: 1}, {product_id: 9}]
  links:
    products: &products
      - {id: 1, name: Valve, price: 12.5}
      - {id: 2, name: Pipe, price: 3.0}
  expected:
    - {product_id: 1, product_name: Valve, product_price: 12.5}
    - {product_id: 9, product_name: Unknown, product_price: null}
- title: A full join
  params: {reference: products, on: product_id, key: id, fields: [name], type: full}
  input: [{product_id: 1}, {product_id: 9}]
  links: {products: *products}
  expected:
    - {product_id: 1, name: Valve}
    - {product_id: 2, name: Pipe}
    - {product_id: 9, name: null}
