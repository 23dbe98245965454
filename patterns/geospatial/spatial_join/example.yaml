- title: The districts that each pipe passes through
  params: {geometry: route, reference: districts, fields: district, type: left}
  input:
    - {pipe: 1, route: "LINESTRING (0.5 0.5, 1.5 0.5)"}
    - {pipe: 2, route: "LINESTRING (5 5, 6 6)"}
  links:
    districts:
      - {district: west, geometry: "POLYGON ((0 0, 1 0, 1 1, 0 1, 0 0))"}
      - {district: east, geometry: "POLYGON ((1 0, 2 0, 2 1, 1 1, 1 0))"}
  expected:
    - {pipe: 1, route: "LINESTRING (0.5 0.5, 1.5 0.5)", district: west}
    - {pipe: 1, route: "LINESTRING (0.5 0.5, 1.5 0.5)", district: east}
    - {pipe: 2, route: "LINESTRING (5 5, 6 6)", district: null}
