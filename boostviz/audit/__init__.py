"""Checking a count: the user counts random squares, which gives a total with an interval."""
