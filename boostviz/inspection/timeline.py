"""A run's rounds as a table and as curves."""

from typing import NamedTuple

import numpy as np

from boostviz.learning.model import Model


class RoundRow(NamedTuple):
    number: int
    loss: float  # on the training pixels, so no measure of accuracy
    held_out: float | None  # on rounds that measured it
    step: float
    description: str


def round_table(model: Model) -> list[RoundRow]:
    """A row for each round: its `number`, `loss`, `held_out` score, `step` and `description`."""
    return [
        RoundRow(entry.number, entry.loss, entry.validation, entry.step, model.describe(entry))
        for entry in model.rounds
    ]


def loss_curve(model: Model) -> tuple[np.ndarray, np.ndarray]:
    """Two arrays: the numbers of a model's rounds, and the training loss after each."""
    return np.arange(1, len(model.rounds) + 1), np.array([entry.loss for entry in model.rounds])


def held_out_curve(model: Model) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of the rounds that were scored on held-out labels, and their scores."""
    scored = [entry for entry in model.rounds if entry.validation is not None]
    return np.array([r.number for r in scored]), np.array([r.validation for r in scored])
