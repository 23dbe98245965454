- title: Paris to UTC, across both changes of the clocks
  params: {field: read_at, from: Europe/Paris, to: UTC, output: utc}
  input:
    - {read_at: "2026-03-29 01:30:00"}
    - {read_at: "2026-03-29 02:30:00"}
    - {read_at: "2026-03-29 03:30:00"}
    - {read_at: "2026-10-25 02:30:00"}
    - {read_at: "2026-10-25 02:30:00+01:00"}
  expected:
    - {read_at: "2026-03-29 01:30:00", utc: "2026-03-29T00:30:00"}
    - {read_at: "2026-03-29 03:30:00", utc: "2026-03-29T01:30:00"}
    - {read_at: "2026-10-25 02:30:00+01:00", utc: "2026-10-25T01:30:00"}
  failed_rules: {read_at_exists: 1, read_at_unambiguous: 1}
