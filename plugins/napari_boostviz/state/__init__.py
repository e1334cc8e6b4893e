"""What the docks show and change. Nothing here imports Qt or napari."""
