- title: A point, a square and a typing error
  params: {field: wkt}
  input:
    - {wkt: POINT (2.2945 48.8584)}
    - {wkt: "POLYGON ((0 0, 2 0, 2 2, 0 2, 0 0))"}
    - {wkt: POINT (2.2945)}
  expected:
    - {wkt: POINT (2.2945 48.8584), geometry_type: Point, longitude: 2.2945, latitude: 48.8584}
    - {wkt: "POLYGON ((0 0, 2 0, 2 2, 0 2, 0 0))", geometry_type: Polygon, longitude: 1, latitude: 1}
  failed_rules: {wkt_geometry: 1}
