- title: Totals by region
  params: {by: region, aggregations: {total: sum(m3), readings: count(*)}, having: readings > 1}
  input: [{region: north, m3: 2}, {region: north, m3: 3}, {region: south, m3: 9}]
  expected: [{region: north, total: 5, readings: 2}]
- title: Quarter hours
  params: {period: {field: read_at, every: 15m}, aggregations: {total: sum(m3)}}
  input:
    - {read_at: "2026-07-01 10:00:00", m3: 1}
    - {read_at: "2026-07-01 10:14:59", m3: 2}
    - {read_at: "2026-07-01 10:15:00", m3: 4}
  expected:
    - {period_start: "2026-07-01T10:00:00", total: 3}
    - {period_start: "2026-07-01T10:15:00", total: 4}
