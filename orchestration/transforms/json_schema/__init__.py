"""A JSON Schema as a transform's target: reading it, and compiling it to SQL that says what is wrong with a row."""
