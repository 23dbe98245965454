- title: Without the note
  params: {columns: [note]}
  input:
    - {id: 1, note: call back}
  expected:
    - {id: 1}
