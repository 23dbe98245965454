- title: The first email there is
  params: {field: email, sources: [work, home], default: unknown}
  input:
    - {work: null, home: h@example.com}
    - {work: w@example.com, home: h@example.com}
    - {work: null, home: null}
  expected:
    - {work: null, home: h@example.com, email: h@example.com}
    - {work: w@example.com, home: h@example.com, email: w@example.com}
    - {work: null, home: null, email: unknown}
