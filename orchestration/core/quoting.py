"""Quoting, so that a name or a value in SQL stays a name or a value."""


def ident(*parts: str) -> str:
    """A quoted, dotted name."""
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


def literal(value: object) -> str:
    """A quoted string."""
    return "'" + str(value).replace("'", "''") + "'"
