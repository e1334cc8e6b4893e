"""Finding objects as points."""
