"""The kinds of head. Each listens to an encoder and writes one kind of annotation."""
