- title: Orders in euros
  params: {field: amount, from_column: currency, to: EUR, date: ordered, rates: rates, decimals: 2}
  input:
    - {ordered: "2026-07-05", currency: USD, amount: 100}
    - {ordered: "2026-07-06", currency: USD, amount: 100}
    - {ordered: "2026-07-06", currency: EUR, amount: 100}
    - {ordered: "2026-07-06", currency: CHF, amount: 100}
  links:
    rates:
      - {rate_date: "2026-07-03", currency: USD, rate: 1.25}
      - {rate_date: "2026-07-06", currency: USD, rate: 1.2}
  expected:
    - {ordered: "2026-07-05", currency: USD, amount: 100, amount_eur: 80}
    - {ordered: "2026-07-06", currency: USD, amount: 100, amount_eur: 83.33}
    - {ordered: "2026-07-06", currency: EUR, amount: 100, amount_eur: 100}
  failed_rules: {amount_rate: 1}
