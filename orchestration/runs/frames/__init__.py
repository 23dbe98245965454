"""A transform run on data frames, which gives back frames of the same kind."""
