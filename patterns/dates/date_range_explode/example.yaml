- title: Month ends
  params: {output: due, start_col: first, end_col: last, interval: 1mo}
  input:
    - {first: 2026-01-31, last: 2026-03-31}
    - {first: 2026-05-01, last: 2026-04-01}
  expected:
    - {first: 2026-01-31, last: 2026-03-31, due: 2026-01-31}
    - {first: 2026-01-31, last: 2026-03-31, due: 2026-02-28}
    - {first: 2026-01-31, last: 2026-03-31, due: 2026-03-31}
    - {first: 2026-05-01, last: 2026-04-01, due: null}
