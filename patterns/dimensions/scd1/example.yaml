- title: Cities, with an unknown member
  params: {key: code, surrogate_key: city_sk, unknown_member: {default_values: {name: Unknown}}}
  earlier: [{code: AMS, name: Amsterdm}]
  input: [{code: AMS, name: Amsterdam}]
  expected:
    - {city_sk: "6de32d567d582421", code: AMS, name: Amsterdam}
    - {city_sk: "-1", code: null, name: Unknown}
