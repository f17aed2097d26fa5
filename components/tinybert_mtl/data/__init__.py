"""From files to a corpus, and from a corpus to a stream of examples."""
