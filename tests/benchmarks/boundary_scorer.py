"""The Berkeley scorer against the official figures, and against pyEdgeEval on one core."""

import importlib.util
import time

import numpy as np

from boostviz.boundaries.map_files import load_boundary_map
from boostviz.boundaries.scoring import BoundaryScores, score_image
from boostviz.data.annotation_files import load_boundaries
from tests.benchmarks.common import data_root, print_table

# Maps, annotations, official results and thresholds, from the reference folder.
REFERENCES = {
    "five images": ("five-images/png", "five-images/groundTruth", "five-images/official", 5),
    "200 test images": ("gpb-ucm-test", "../bsds500/groundTruth/test", "gpb-ucm-test-official", 99),
}


def load_reference(root, name, count=None):
    """Pairs of map and annotation, the number of thresholds, and the official ODS, OIS and AP."""
    *folders, thresholds = REFERENCES[name]
    maps, truth, official = (root / "bsds500-reference" / folder for folder in folders)
    pairs = [
        (load_boundary_map(path), load_boundaries(truth / f"{path.stem}.mat"))
        for path in sorted(maps.glob("*.png"))[:count]
    ]
    return pairs, thresholds, np.loadtxt(official / "eval_bdry.txt")[[3, 6, 7]]


def core_seconds(score, pairs):
    start = time.process_time()
    results = [score(*pair) for pair in pairs]
    return results, (time.process_time() - start) / len(pairs)


def peer_score(strength, annotation):
    from pyEdgeEval.common.binary_label import evaluate_boundaries_threshold_multiple_gts

    thresholds = np.arange(1, 100) / 100
    return evaluate_boundaries_threshold_multiple_gts(
        thresholds, strength, list(annotation.boundaries), max_dist=0.0075
    )


def main():
    rows = []
    for name in REFERENCES:
        pairs, thresholds, official = load_reference(data_root(), name)
        scores = BoundaryScores([score_image(*pair, thresholds) for pair in pairs])
        for source, figures in (
            ("boostviz", (scores.ods, scores.ois, scores.ap)),
            ("official", official),
        ):
            rows.append([name, source, *(f"{figure:.4f}" for figure in figures)])
    print_table(["Set", "Scorer", "ODS", "OIS", "AP"], rows)
    _, ours = core_seconds(score_image, pairs[:2])
    rows = [["boostviz", ours, ""]]
    if importlib.util.find_spec("pyEdgeEval"):
        _, theirs = core_seconds(peer_score, pairs[:2])
        rows = [["boostviz", ours, f"{theirs / ours:.0f}×"], ["pyEdgeEval", theirs, "1×"]]
    print_table(["Scorer", "Core-seconds an image", "Speed"], rows)


if __name__ == "__main__":
    main()
