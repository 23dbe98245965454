"""Estimates, for each input field and target field, the chance that they hold the same thing."""
