"""Comparing a model's results on an image with its marks. Each task has a judge of its own."""

from boostviz.data.annotations import Annotation
from boostviz.data.image import Image
from boostviz.inspection.judges.base import Judge
from boostviz.inspection.judges.boundaries import BoundaryJudge
from boostviz.inspection.judges.classes import ClassJudge
from boostviz.inspection.judges.objects import ObjectJudge
from boostviz.learning.model import Model

_JUDGES: dict[str, type[Judge]] = {"objects": ObjectJudge, "boundaries": BoundaryJudge}


def judge_of(model: Model, image: Image, annotation: Annotation | None = None) -> Judge:
    if len(model.class_names) > 1:
        return ClassJudge(model, image, annotation)
    return _JUDGES[model.task](model, image, annotation)
