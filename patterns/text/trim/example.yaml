- title: Both ends
  params: {fields: [name]}
  input: [{name: "  North depot "}]
  expected: [{name: North depot}]
- title: The left end
  params: {fields: [name], side: left}
  input: [{name: "  North depot "}]
  expected: [{name: "North depot "}]
