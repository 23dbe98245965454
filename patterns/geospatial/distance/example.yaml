- title: How far from Paris
  params: {to_latitude: 48.8566, to_longitude: 2.3522, unit: km}
  tolerance: 0.1
  input:
    - {city: London, latitude: 51.5074, longitude: -0.1278}
    - {city: Unknown, latitude: null, longitude: null}
    - {city: Swapped, latitude: 139.69, longitude: 35.69}
  expected:
    - {city: London, latitude: 51.5074, longitude: -0.1278, distance_km: 343.6}
    - {city: Unknown, latitude: null, longitude: null, distance_km: null}
  failed_rules: {latitude_range: 1}
