"""The runs that the API starts: their records, their queue, and their execution in a worker."""
