site_name: boostviz
theme: readthedocs
validation:
  anchors: warn
