name: sample
version: "1.0.0"
profile: weir

flags:
  send_anonymous_usage_stats: false

vars:
  # Multiplies commercial consumption. Change it to see how weir treats a new rule.
  commercial_factor: 1

models:
  sample:
    +materialized: table
    meters:
      +tags: [meters]
