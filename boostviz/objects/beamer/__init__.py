"""BEAMER: boosted stumps on grammar programs, with spatial post-filters."""
