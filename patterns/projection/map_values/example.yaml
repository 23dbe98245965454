- title: Other values are kept
  params: {field: status, mapping: {A: active, NO: Norway}}
  input:
    - {status: A}
    - {status: NO}
    - {status: X}
  expected:
    - {status: active}
    - {status: Norway}
    - {status: X}
- title: Codes to labels, with a default
  params: {field: code, mapping: {1: low, 2: high}, default: unknown, output: label}
  input:
    - {code: 2}
    - {code: null}
  expected:
    - {code: 2, label: high}
    - {code: null, label: unknown}
