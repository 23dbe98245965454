- title: A tariff by region and year
  params: {reference: tariffs, on: [region, year], defaults: {plan: none}}
  input: [{region: north, year: 2026}, {region: south, year: 2026}]
  links:
    tariffs:
      - {region: north, year: 2025, plan: flat, price: 1.1}
      - {region: north, year: 2026, plan: tiered, price: 1.3}
  expected:
    - {region: north, year: 2026, plan: tiered, price: 1.3}
    - {region: south, year: 2026, plan: none, price: null}
