- title: Price bands
  params:
    field: band
    source: price
    bins: [{gte: 0, lt: 100, label: low}, {gte: 0, lte: 500, label: mid}]
    default: other
  input: [{price: 99}, {price: 100}, {price: -1}, {price: null}]
  expected:
    - {price: 99, band: low}
    - {price: 100, band: mid}
    - {price: -1, band: other}
    - {price: null, band: other}
