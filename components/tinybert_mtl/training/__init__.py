"""What `spacy train` needs for joint training: the data stream, the optimiser step, checkpoints and the log."""
