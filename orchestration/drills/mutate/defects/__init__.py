"""The ordinary defects that can be planted in a query. Each is a small edit of its text, found by its tokens."""
