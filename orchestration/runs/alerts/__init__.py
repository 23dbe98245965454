"""Tells people, through Apprise, when a run is blocked, fails, warns or recovers."""
