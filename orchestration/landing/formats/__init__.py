"""One reader for each kind of file. Each gives a `Source`: the file as SQL, before typing."""
