"""What is particular to Spark in the translation of a transform."""
