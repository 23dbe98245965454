"""Previews: a run that stops before it publishes, is compared with its base, and can be published later."""
