name: sample
version: "1.0.0"
profile: weir

flags:
  send_anonymous_usage_stats: false

vars:
  # Multiplies commercial consumption. Change it to see how weir treats a new rule.
  commercial_factor: 1
  sample:
    weir:
      # At 06:00 UTC on the second, rebuild the month that has just ended, and any that is stale.
      backfill_cron: {month: "0 6 2 * *"}

models:
  sample:
    +materialized: table
    meters:
      +tags: [meters]
