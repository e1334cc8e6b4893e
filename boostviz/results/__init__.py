"""The table of what was found, with its corrections, counts and writers."""
