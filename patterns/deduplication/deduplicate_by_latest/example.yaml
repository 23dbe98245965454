- title: The latest row
  params: {key_columns: [id], timestamp_column: seen}
  input:
    - {id: 1, seen: 2026-01-01}
    - {id: 1, seen: 2026-02-01}
  expected:
    - {id: 1, seen: 2026-02-01}
