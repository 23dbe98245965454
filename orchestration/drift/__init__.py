"""The `drift` check: it profiles each period of a table, and compares it with the periods before it."""
