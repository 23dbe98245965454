"""`weir transform suggest`: reads the inputs, suggests mappings, and tries a draft on sample rows."""
