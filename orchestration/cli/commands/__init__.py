"""The commands, in groups. Each module has a Typer `app`, which `cli.main` lists."""
