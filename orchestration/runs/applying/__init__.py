"""One run of a plan outside a workspace, on any engine, from files or from data frames."""
