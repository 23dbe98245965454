- title: A change opens a version, and a repeat does not
  params: {key: id, track_columns: tier, timestamp_field: day}
  earlier:
    - {id: 1, tier: free, day: 2026-01-01}
  input:
    - {id: 1, tier: pro, day: 2026-02-01}
    - {id: 1, tier: pro, day: 2026-03-01}
  expected:
    - {id: 1, tier: free, day: 2026-01-01, _sk: "bba81175bef77075", _version: 1, is_current: false,
       effective_from: "1900-01-01T00:00:00", effective_to: "2026-02-01T00:00:00", _change_reason: initial_load,
       _first_seen_at: "2026-01-01T00:00:00", _last_seen_at: "2026-01-01T00:00:00"}
    - {id: 1, tier: pro, day: 2026-02-01, _sk: "d66738f5837b9ca9", _version: 2, is_current: true,
       effective_from: "2026-02-01T00:00:00", effective_to: "9999-12-31T00:00:00", _change_reason: tier,
       _first_seen_at: "2026-02-01T00:00:00", _last_seen_at: "2026-03-01T00:00:00"}
