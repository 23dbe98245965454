- title: Which state
  params: {reference: states, fields: state}
  input:
    - {city: Denver, latitude: 39.74, longitude: -104.99}
    - {city: Cheyenne, latitude: 41.14, longitude: -104.82}
    - {city: Omaha, latitude: 41.26, longitude: -95.93}
  links:
    states:
      - {state: Colorado, geometry: "POLYGON ((-109.05 37, -102.05 37, -102.05 41, -109.05 41, -109.05 37))"}
      - {state: Wyoming, geometry: "POLYGON ((-111.05 41, -104.05 41, -104.05 45, -111.05 45, -111.05 41))"}
  expected:
    - {city: Denver, latitude: 39.74, longitude: -104.99, state: Colorado}
    - {city: Cheyenne, latitude: 41.14, longitude: -104.82, state: Wyoming}
    - {city: Omaha, latitude: 41.26, longitude: -95.93, state: null}
