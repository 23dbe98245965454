- title: The nearest office
  params: {reference: offices, fields: office, unit: km}
  tolerance: 0.1
  input: [{city: London, latitude: 51.5074, longitude: -0.1278}]
  links:
    offices:
      - {office: Paris, latitude: 48.8566, longitude: 2.3522}
      - {office: Berlin, latitude: 52.52, longitude: 13.405}
  expected: [{city: London, latitude: 51.5074, longitude: -0.1278, office: Paris, distance_km: 343.6}]
