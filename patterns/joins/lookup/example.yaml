- title: Country names
  params: {field: country, reference: countries, on: code, key: iso, value: name, default_value: Unknown}
  input: [{code: NL}, {code: XX}]
  links:
    countries:
      - {iso: NL, name: Netherlands}
  expected:
    - {code: NL, country: Netherlands}
    - {code: XX, country: Unknown}
