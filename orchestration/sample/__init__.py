"""The sample workspace that `weir init` makes. Nothing else in weir knows its tables."""
