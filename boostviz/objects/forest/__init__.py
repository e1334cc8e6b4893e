"""The `default` and `fast` object presets: trees over turned log-polar reads."""
