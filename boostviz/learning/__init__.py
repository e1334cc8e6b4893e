"""What both tasks share: models, training runs and trees that read images."""
