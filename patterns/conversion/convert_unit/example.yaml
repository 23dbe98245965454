- title: Fahrenheit to Celsius
  params: {field: temp_f, from: degF, to: degC, output: temp_c}
  input: [{temp_f: 212}, {temp_f: -40}]
  expected: [{temp_f: 212, temp_c: 100}, {temp_f: -40, temp_c: -40}]
- title: A unit in each row
  params: {field: volume, from_column: unit, to: m3}
  input: [{volume: 1100, unit: litres}, {volume: 2, unit: m3}, {volume: 5, unit: kg}]
  expected: [{volume: 1.1, unit: m3}, {volume: 2, unit: m3}]
  failed_rules: {volume_unit: 1}
