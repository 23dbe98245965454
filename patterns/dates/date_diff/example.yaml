- title: Hours open
  params: {field: hours, from_col: opened, to_col: closed, unit: hours}
  input:
    - {opened: "2026-07-14 01:00", closed: "2026-07-14 06:00"}
    - {opened: "20260714", closed: 2026-07-15}
    - {opened: soon, closed: 2026-07-15}
  expected:
    - {opened: "2026-07-14 01:00", closed: "2026-07-14 06:00", hours: 5}
    - {opened: "20260714", closed: 2026-07-15, hours: 24}
  failed_rules: {opened_type: 1}
