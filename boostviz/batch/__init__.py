"""Running a model over many or very large images."""
