"""Images, annotations, datasets and projects, with one small reader per format."""
