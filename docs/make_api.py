"""Write api.md from the docstrings. A test checks that it is current."""

import inspect
import re
from pathlib import Path

import boostviz

INTRODUCTION = """# API reference

Every name here is imported from `boostviz`, and [Scripting](scripting.md) shows them at work.
Python's `help` also gives the arguments' types, and often an example. It also describes the names
that a section only lists, which few scripts need or another page explains.
"""

SECTIONS = {
    "Images": """load_image load_planes load_volumes list_images as_image as_planes as_volume
        join_channels Image Volume Window""",
    "Marks and data sets": """load_dataset Example ObjectAnnotation Label BoundaryAnnotation Outline
        load_annotation save_annotation annotation_from_points annotation_from_shapes sample_folder
        download_bsds500""",
    "Training": """train preset PRESETS Settings start_training continue_training Training Round
        Progress warm_up BoostvizError""",
    "Models": """load_model READY_MADE SHIPPED_MODEL Model ObjectModel Locator BoundaryModel
        BoundaryMap Hierarchy""",
    "Results": "Detections measure filter_objects Filter count_by_region count_regions save_raster",
    "Corrections": """Corrections apply_corrections split_object merge_objects delete_objects
        paint_object erase_pixels classify_objects""",
    "Checking the count": "search_images CountCheck with_checked_square project_checks",
    "Batches": "run_batch BatchOptions Outcome load_batch image_flags",
    "Projects": "load_project Project ProjectFolder Entry Marks ClassList",
    "Scoring": """evaluate_objects evaluate_classes evaluate_outlines evaluate_regions
        evaluate_boundaries""",
    "Inspecting": """RoundViewer outline_model round_table loss_curve held_out_curve round_details
        node_image class_histograms unfiltered_votes explain needle_sets place_needles
        needle_response likely_mistakes review_queue decide compare_models compare_results
        operating_point""",
    "Figures and reports": """timeline_figure roc_figure boundary_pr_figure needle_figure
        save_figure write_report write_animation write_script""",
    "Extending": """register_operator Operator Grammar FULL register_channel register_preset
        ObjectMethod BoundaryMethod ObjectSettings BoundarySettings Scorer Scene Grid Pool Parts
        fixed_pool Filtering FixedStep Explainer Node Influence NeedleSet""",
}

# Few scripts need these, or another page explains them, so they are listed with no description.
ONLY_LISTED = """annotation_from_points annotation_from_shapes warm_up SHIPPED_MODEL Locator Filter
    count_regions save_raster image_flags round_details node_image class_histograms
    unfiltered_votes place_needles needle_response operating_point register_operator Operator
    Grammar FULL register_channel ObjectSettings BoundarySettings"""

# Users do not call these classes themselves, so their arguments are not shown.
NOT_CALLED = """Image Volume Label Settings Training BoostvizError Model ObjectModel BoundaryModel
    Hierarchy Outcome"""

# The classes' other members serve the package itself.
MEMBERS = {
    "Image": "channel_names pixel_size calibration read read_stored",
    "Training": "run snapshot finish extend rewind",
    "Model": "prefix with_brightness on_channel describe save",
    "ObjectModel": """detect marks_found confidence_map mask with_readout with_outlines
        class_names thresholds with_thresholds with_class_names of_class""",
    "BoundaryModel": "detect regions hierarchy with_readout stages projections",
    "Hierarchy": "regions labels",
    "Detections": """above select with_columns rows_by_class outlines origin tally as_dict
        label_image save""",
    "CountCheck": "draw waiting record record_points undo estimate",
    "Project": "examples relink with_class_change",
    "ProjectFolder": "open save",
    "ClassList": "rename merge delete",
    "RoundViewer": "at",
}

# Values cannot have docstrings.
CONSTANTS = {
    "PRESETS": "The settings of each preset, by task and then by name.",
    "READY_MADE": "The path of each ready-made model, by name.",
}


def arguments(function):
    """Its arguments without their types, and with `…` for a default that is not short and plain."""
    shown = []
    for name, parameter in inspect.signature(function).parameters.items():
        default = parameter.default
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in "".join(shown):
            shown.append("*")
        if default is parameter.empty:
            shown.append(str(parameter.replace(annotation=parameter.empty)))
        elif type(default) in (bool, int, float, str, type(None)) and len(repr(default)) < 20:
            shown.append(f"{name}={default!r}")
        else:
            shown.append(f"{name}=…")
    return f"({', '.join(each for each in shown if each != 'self')})"


def row(name, value, is_called):
    text = CONSTANTS.get(name) or inspect.getdoc(value)
    # A table's cell cannot hold an example.
    description = " ".join(re.sub("```.*?```", "", text, flags=re.DOTALL).split())
    call = name + (arguments(value) if is_called else "")
    return f"| `{call}` | {description} |"


def rows(name):
    value = getattr(boostviz, name)
    yield row(name, value, name not in (*NOT_CALLED.split(), *CONSTANTS))
    for member in MEMBERS.get(name, "").split():
        found = getattr(value, member)
        yield row(f"{name}.{member}", found, callable(found))


def page():
    lines = [INTRODUCTION]
    for title, names in SECTIONS.items():
        listed = [name for name in names.split() if name in ONLY_LISTED.split()]
        lines += [f"## {title}\n", "| Name | Description |", "|---|---|"]
        lines += [line for name in names.split() if name not in listed for line in rows(name)]
        if listed:
            lines.append(f"\nAlso: {', '.join(f'`{name}`' for name in listed)}.")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page(), "utf-8")
