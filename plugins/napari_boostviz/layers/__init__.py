"""Bindings that keep napari layers and the session in step."""
