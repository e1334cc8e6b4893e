"""One small reader or writer per file format."""
