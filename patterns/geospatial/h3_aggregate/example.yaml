- title: Trips by cell
  params: {resolution: 9, aggregations: {trips: count(*), fares: sum(fare)}}
  tolerance: 0.000001
  input:
    - {latitude: 37.7753, longitude: -122.4183, fare: 10}
    - {latitude: 37.7767, longitude: -122.4185, fare: 5}
  expected:
    - {h3_cell: 8928308280fffff, h3_cell_latitude: 37.776702, h3_cell_longitude: -122.418459, trips: 2, fares: 15}
