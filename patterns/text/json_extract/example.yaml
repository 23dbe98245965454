- title: A latitude
  params: {field: lat, source: place, path: $.lat, cast: double}
  input:
    - {place: '{"lat": 52.4}'}
    - {place: '{}'}
    - {place: '{"lat": "north"}'}
    - {place: not json}
  expected:
    - {place: '{"lat": 52.4}', lat: 52.4}
    - {place: '{}', lat: null}
  failed_rules: {lat_type: 1, place_type: 1}
