- title: Made-up rates, laid out as the ECB's history is
  params: {path: example.csv, currencies: [USD]}
  expected:
    - {rate_date: "2026-07-03", base_currency: EUR, currency: USD, rate: 1.25}
    - {rate_date: "2026-07-06", base_currency: EUR, currency: USD, rate: 1.2}
