"""Finding boundaries."""
