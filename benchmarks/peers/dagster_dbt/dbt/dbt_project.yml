name: meters
version: "1.0.0"
profile: meters

flags:
  send_anonymous_usage_stats: false
