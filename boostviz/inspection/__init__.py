"""Arrays, tables and figures that show what a model does."""
