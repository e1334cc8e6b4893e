"""Boosted object and boundary detectors that show their work."""
