- title: One row a tag
  params: {field: tags}
  input:
    - {id: 1, tags: [new, sale]}
    - {id: 2, tags: []}
    - {id: 3, tags: null}
  expected:
    - {id: 1, tags: new}
    - {id: 1, tags: sale}
    - {id: 2, tags: null}
    - {id: 3, tags: null}
- title: JSON text
  params: {field: tags}
  input:
    - {id: 1, tags: '["new", "sale"]'}
    - {id: 2, tags: "new, sale"}
  expected:
    - {id: 1, tags: new}
    - {id: 1, tags: sale}
  failed_rules: {tags_is_list: 1}
