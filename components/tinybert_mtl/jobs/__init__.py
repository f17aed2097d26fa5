"""Whole jobs on a user's files. The command line is a thin layer over these."""
