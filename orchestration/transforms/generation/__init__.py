"""From a description to a spec, through a language model whose reply is only ever data."""
