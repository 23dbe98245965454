- title: A point in San Francisco
  params: {resolution: 9}
  input: [{latitude: 37.7752702151959, longitude: -122.418307270836}, {latitude: null, longitude: 4.9}]
  expected:
    - {latitude: 37.7752702151959, longitude: -122.418307270836, h3_cell: 8928308280fffff}
    - {latitude: null, longitude: 4.9, h3_cell: null}
