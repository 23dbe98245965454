- title: An update and an insert
  params: {key: id}
  earlier: [{id: 1, tier: free}, {id: 2, tier: free}]
  input: [{id: 2, tier: pro}, {id: 3, tier: free}, {id: null, tier: pro}]
  expected: [{id: 1, tier: free}, {id: 2, tier: pro}, {id: 3, tier: free}]
  failed_rules: {id_required: 1}
- title: A stale row does not overwrite a newer one
  params: {key: id, order_by: updated_at}
  earlier: [{id: 1, tier: pro, updated_at: 2026-03-01}]
  input: [{id: 1, tier: free, updated_at: 2026-01-01}]
  expected: [{id: 1, tier: pro, updated_at: 2026-03-01}]
