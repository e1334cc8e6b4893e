"""One set of colours and symbols for figures and the viewer, safe for colour-blind readers."""

from boostviz.results.matches import Match

OUTCOME_COLOURS = {Match.HIT: "#00c08b", Match.MISS: "#f0e442", Match.FALSE_ALARM: "#e040c0"}
# Names that matplotlib and napari both know.
OUTCOME_SYMBOLS = {Match.HIT: "o", Match.MISS: "s", Match.FALSE_ALARM: "x"}

# Red for and blue against, as in Figure 1 of the F³-boost paper.
POSITIVE, NEGATIVE, NEUTRAL = "#e8412c", "#2f8be6", "#9a9a9a"
SERIES = ("#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#0072b2")
RUN_COLOURS = "#f0e442", "#ff6fd8"  # of two runs that are compared
FOUND = "#00e5ff"  # a result that no annotation judges


def rgb(colour: str) -> tuple[int, ...]:
    """The red, green and blue of "#rrggbb", each from 0 to 255."""
    return tuple(bytes.fromhex(colour[1:]))
