name: boostviz
display_name: boostviz
categories: [Annotation, Segmentation, Measurement]
contributions:
  commands:
    - id: boostviz.dock
      title: Train and inspect a detector
      python_name: napari_boostviz.widgets.dock:Dock
    - id: boostviz.read
      title: Open images, annotations, data sets and projects
      python_name: napari_boostviz.readers:get_reader
    - id: boostviz.write_points
      title: Save points as x,y
      python_name: napari_boostviz.writers:write_points
    - id: boostviz.write_paint
      title: Save paint as a mask
      python_name: napari_boostviz.writers:write_paint
    - id: boostviz.cars
      title: Open the car sample
      python_name: napari_boostviz.readers:read_cars
    - id: boostviz.trees
      title: Open the tree sample
      python_name: napari_boostviz.readers:read_trees
    - id: boostviz.boundaries
      title: Open the boundary sample
      python_name: napari_boostviz.readers:read_boundaries
    - id: boostviz.download_berkeley
      title: Download the Berkeley data set (BSDS500)
      python_name: napari_boostviz.launch:download_berkeley
  widgets:
    - command: boostviz.dock
      display_name: Detector
  readers:
    - command: boostviz.read
      accepts_directories: true
      filename_patterns:
        ["*.mat", "*.seg", "*.png", "*.jpg", "*.jpeg", "*.bmp", "*.tif", "*.tiff", "*.btf",
         "*.zarr", "*.json", "*.geojson", "*.xml", "*.boostviz"]
  writers:
    - command: boostviz.write_points
      display_name: boostviz points
      layer_types: [points]
      filename_extensions: [.csv]
    - command: boostviz.write_paint
      display_name: boostviz mask
      layer_types: [labels]
      filename_extensions: [.png]
  sample_data:
    - command: boostviz.cars
      key: cars
      display_name: Cars (aerial, painted)
    - command: boostviz.trees
      key: trees
      display_name: Trees (four bands, points)
    - command: boostviz.boundaries
      key: boundaries
      display_name: Boundaries (photo collages)
  menus:
    napari/file/acquire:
      - command: boostviz.download_berkeley
