"""What is shown in place of a value that must not be shown."""

MASK = "***"
