"""`weir serve`: the REST API, and the warm workers that do its work and the command line's."""
