"""What is particular to Trino in the translation of a transform."""
