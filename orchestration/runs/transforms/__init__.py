"""What a run does for declarative transforms and their Python steps."""
