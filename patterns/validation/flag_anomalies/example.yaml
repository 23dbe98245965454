- title: A reading in the wrong unit
  params: {field: m3, score: score}
  input: [{m3: 10}, {m3: 11}, {m3: 12}, {m3: 13}, {m3: 12000}, {m3: null}]
  tolerance: 0.01
  expected:
    - {m3: 10, is_anomaly: false, score: -1.35}
    - {m3: 11, is_anomaly: false, score: -0.67}
    - {m3: 12, is_anomaly: false, score: 0}
    - {m3: 13, is_anomaly: false, score: 0.67}
    - {m3: 12000, is_anomaly: true, score: 8085.8}
    - {m3: null, is_anomaly: null, score: null}
