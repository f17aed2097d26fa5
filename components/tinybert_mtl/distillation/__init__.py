"""Teachers, their cached outputs, and smaller students."""
