- title: The first status of each order
  params: {on: id, order_by: seen}
  input:
    - {id: 1, seen: "2026-07-03", status: paid}
    - {id: 1, seen: null, status: lost}
    - {id: 1, seen: "2026-07-01", status: new}
  expected:
    - {id: 1, seen: "2026-07-01", status: new}
