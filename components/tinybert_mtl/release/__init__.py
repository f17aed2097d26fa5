"""From a trained pipeline to a wheel."""
