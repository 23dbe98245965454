"""The `weir` script. It hands the command to the workspace's server if one runs, and else runs it here."""

import sys
from pathlib import Path

_LONG_LIVED = ("serve", "ui", "watch")


def main() -> None:
    if link := _server_link(sys.argv[1:]):
        from orchestration.server.warm.client import hand_over

        hand_over(link)
    from orchestration.cli.main import main

    main()


def _server_link(arguments: list[str]) -> Path | None:
    """Find the file in which a server has left its socket's address. It is looked for before Typer is imported."""
    folder, rest = (
        (arguments[1], arguments[2:]) if arguments[:1] == ["-C"] and arguments[1:] else (".", arguments)
    )
    if not rest or rest[0].startswith("-") or rest[0] in _LONG_LIVED:
        return None
    try:
        link = Path(folder).expanduser() / ".weir" / "server" / "socket"
        return link if link.exists() else None
    except (OSError, RuntimeError):  # the command reports a folder that it cannot read
        return None
