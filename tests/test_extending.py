import re
from pathlib import Path

import numpy as np
import pytest

import boostviz
from boostviz.errors import BoostvizError
from boostviz.features import channels
from boostviz.features.grammar import operators

PAGE = Path(__file__).parents[1] / "docs/extending.md"


def test_the_documented_operator_and_channel_are_learned_saved_and_loaded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(operators, "OPERATORS", dict(operators.OPERATORS))
    monkeypatch.setattr(channels, "_EXTRA_CHANNELS", {})
    script = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)), script)

    model, image = script["model"], script["examples"][0].image
    used = {node.name for entry in model.rounds for node in entry.weak.program.nodes}
    assert {"localRange", "saturation"} <= used
    assert len(script["found"]) > 0
    assert np.array_equal(script["found"].points, model.detect(image).points)

    del operators.OPERATORS["localRange"]
    with pytest.raises(BoostvizError, match="localRange.*register_operator"):
        boostviz.load_model("extended.boostviz")
    channels._EXTRA_CHANNELS.clear()
    with pytest.raises(BoostvizError, match="saturation.*register_channel"):
        boostviz.load_model("extended.boostviz")
