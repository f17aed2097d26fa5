"""The optional components for summaries, topics and next words."""
