- title: Revenue by city, and the trips behind it
  params:
    group_by: [city]
    aggregations: {revenue: sum(fare)}
    keys: trip
    rollup_keys_column: trips
    rollup_keys_count_column: trip_count
  input:
    - {trip: b, city: Delft, fare: 4}
    - {trip: a, city: Delft, fare: 6}
    - {trip: c, city: Gouda, fare: 5}
  expected:
    - {city: Delft, revenue: 10, trips: [a, b], trip_count: 2}
    - {city: Gouda, revenue: 5, trips: [c], trip_count: 1}
