"""What a column's name says of its values."""

import re

_IDENTIFIER = re.compile(
    r"(?i)(.*[_ .])?(id|key|code|no|nr|number|zip)|.*[a-z](?-i:Id|ID|No|Code|Key|Number)"
)


def is_identifier(name: str) -> bool:
    """Whether its numbers name things, and so have no size."""
    return bool(_IDENTIFIER.fullmatch(name))
