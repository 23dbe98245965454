"""One reader for each kind of file. Each gives a `RawFile`: the file as SQL, before typing."""
