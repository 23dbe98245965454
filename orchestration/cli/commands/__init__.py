"""One module for each command or group. Each has a Typer `app`, which `cli.main` finds.

Every module here is imported on every start, so each imports its work inside the command's body.
"""
