"""One run, in plain Python: plan, land, build, check, gate, publish."""
