"""The compiler: a spec and the columns of its inputs become a plan of named steps."""
