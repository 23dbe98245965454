- title: Use since the last reading, and a running total
  params:
    partition_by: meter
    order_by: day
    columns: {rise: m3 - lag(m3), total: sum(m3)}
  input: [{meter: A, day: 1, m3: 10}, {meter: A, day: 2, m3: 14}, {meter: B, day: 1, m3: 5}]
  expected:
    - {meter: A, day: 1, m3: 10, rise: null, total: 10}
    - {meter: A, day: 2, m3: 14, rise: 4, total: 24}
    - {meter: B, day: 1, m3: 5, rise: null, total: 5}
- title: A moving average over seven days
  params: {order_by: day, preceding: 6d, columns: {mean: avg(m3)}}
  types: {day: DATE}
  input: [{day: "2026-07-01", m3: 10}, {day: "2026-07-07", m3: 20}, {day: "2026-07-08", m3: 40}]
  expected:
    - {day: "2026-07-01", m3: 10, mean: 10}
    - {day: "2026-07-07", m3: 20, mean: 15}
    - {day: "2026-07-08", m3: 40, mean: 30}
