"""The object data sets, and the F1 by which the peers' figures are known."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

import boostviz
from tests.benchmarks.common import data_root


class ObjectSet(NamedTuple):
    name: str
    train: str
    test: str
    size: float
    radius: float

    def load(self, split, labels="points"):
        return boostviz.load_dataset(data_root() / self.name / split, labels=labels)


SETS = {
    entry.name: entry
    for entry in (
        ObjectSet("nwpu-cars", "train", "val", 28, 10),
        ObjectSet("kit-cars", "avenue", "street", 34, 12),
        ObjectSet("urban-trees", "train", "val", 12, 10),
        ObjectSet("consep-cells", "train", "val", 12, 6),
        ObjectSet("vgg-cells", "train", "val", 8, 4),
    )
}
# Its objects are of many sizes, and marked by masks. This size is their median.
NUCLEI = ObjectSet("dsb-nuclei", "train", "val", 22, 8)


def match_by_confidence(points, truth, radius):
    """Each point's object or -1, one to one, the most confident point choosing first."""
    partners, taken = np.full(len(points), -1), set()
    near = KDTree(truth).query_ball_point(points, radius) if len(truth) else []
    for index, options in enumerate(near):
        if free := [option for option in options if option not in taken]:
            partners[index] = min(free, key=lambda o: np.hypot(*(truth[o] - points[index])))
            taken.add(partners[index])
    return partners


class F1Curve:
    def __init__(self, detections, truths, radius):
        pairs = zip(detections, truths, strict=True)
        hits = np.concatenate([match_by_confidence(d.points, t, radius) >= 0 for d, t in pairs])
        confidence = np.concatenate([found.confidence for found in detections])
        order = np.argsort(-confidence, kind="stable")
        f1 = 2 * np.cumsum(hits[order]) / (np.arange(len(hits)) + 1 + sum(map(len, truths)))
        last_of_ties = np.diff(confidence[order], append=-1) != 0
        self.thresholds = np.append(np.inf, confidence[order][last_of_ties])
        self.f1 = np.append(0.0, f1[last_of_ties])
        self.best = float(self.f1.max())
        self.best_threshold = float(self.thresholds[self.f1.argmax()])

    def at(self, threshold):
        return float(self.f1[self.thresholds >= threshold][-1])
