"""The table of what was found, and the files that hold it."""
