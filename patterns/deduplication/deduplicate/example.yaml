- title: The latest row of each customer
  params: {on: [id], sort_by: [updated_at]}
  input:
    - {id: 1, tier: free, updated_at: 2026-01-01}
    - {id: 1, tier: pro, updated_at: 2026-02-01}
    - {id: 1, tier: trial, updated_at: null}
    - {id: null, tier: free, updated_at: 2026-01-01}
  expected:
    - {id: 1, tier: pro, updated_at: 2026-02-01}
  failed_rules: {id_required_for_dedup: 1}
