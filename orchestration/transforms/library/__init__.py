"""The pattern library: how a pattern is defined, found, tried and documented."""
