"""Several training runs, compared."""
