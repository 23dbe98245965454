"""The REST API. Each module of routes has a `router`, which `app.py` lists."""
