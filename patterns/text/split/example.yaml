- title: Tags
  params: {field: tags, delimiter: "|", output: tag_list}
  input: [{tags: new|sale}, {tags: null}]
  expected:
    - {tags: new|sale, tag_list: [new, sale]}
    - {tags: null, tag_list: null}
