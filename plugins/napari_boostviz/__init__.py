"""The napari plugin: readers, writers, widgets and layer bindings over the engine."""
