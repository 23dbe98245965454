"""Files to raw tables: reading them as people send them, quarantine, and checks on the input."""
