site_name: boostviz
theme: readthedocs
validation:
  anchors: warn
exclude_docs: "*.py"
