"""The second dock: tabs that explain a model and help to correct it."""
