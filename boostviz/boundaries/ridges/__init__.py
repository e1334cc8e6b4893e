"""The `default` and `fast` presets: trees that judge ridge pixels, each in its own frame."""
