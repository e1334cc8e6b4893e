import json

import numpy as np
import pytest

from boostviz.errors import BoostvizError
from boostviz.features.grammar.drawing import draw_program
from boostviz.features.grammar.operators import OPERATORS, Operator
from boostviz.features.grammar.planes import PlaneSet
from boostviz.features.grammar.program import Program
from boostviz.features.grammar.rules import FULL, HAAR, Grammar
from tests.features.grammar import reference

IMAGE = Program("I")
GREY = PlaneSet()


def draw(grammar, count, planes=GREY, seed=0):
    rng = np.random.default_rng(seed)
    return [draw_program(grammar, planes, rng) for _ in range(count)]


def names(programs):
    return [node.name for program in programs for node in program.nodes]


def test_a_program_prints_as_the_paper_writes_it():
    program = Program("normDiff", (IMAGE, Program("erode", (IMAGE,), (1.57, 8, 0.3))))
    assert str(program) == "normDiff(I, erode(I, ellipse(1.57, 8, 0.3)))"
    assert [node.label for node in program.nodes] == [
        "I",
        "erode(ellipse(1.57, 8, 0.3))",
        "normDiff",
    ]
    assert (program.reach, program.depth) == (8, 2)


def test_a_shared_node_is_computed_and_stored_once(monkeypatch):
    calls = []
    monkeypatch.setitem(OPERATORS, "copy", Operator("copy", lambda a: calls.append(1) or a.copy()))
    grammar = Grammar(rules={"Feature": {"Hat(copy)": 1}, "Hat": {"scaledSub(I, open)": 1}})
    (program,) = draw(grammar, 1)
    assert str(program).count("copy") == 2
    program.evaluate({"I": np.ones((70, 70), np.float32)})
    assert len(calls) == 1
    assert [node[0] for node in program.store()] == ["I", "copy", "open", "scaledSub"]


def test_every_node_image_agrees_with_scipy():
    rng, planes = np.random.default_rng(0), PlaneSet(3)
    # Quotients of nearly opposite values magnify rounding without limit.
    for program in draw(FULL.without("normDiff"), 25, planes):
        side, rim = 2 * program.reach + 4, program.reach
        pixels = planes.compute(rng.random((3, side, side), np.float32))
        for node, image in program.evaluate_nodes(pixels).items():
            expected = reference.evaluate(node, pixels)[rim : side - rim, rim : side - rim]
            np.testing.assert_allclose(image, expected, atol=2e-3)


def test_a_window_with_its_reach_gives_the_very_same_bits():
    image = np.random.default_rng(0).random((171, 190), np.float32)
    for program in draw(FULL, 80):
        rims = 2 * program.reach
        whole = program.evaluate({"I": image})
        part = program.evaluate({"I": image[7 : 20 + rims, 11 : 40 + rims]})
        assert np.array_equal(part, whole[7:20, 11:40]), program


def test_the_grammars_use_their_operators_and_the_seed_decides():
    assert set(names(draw(FULL, 300))) == {"I", *reference.OPERATORS}
    assert set(names(draw(HAAR, 30))) == {"I", "violaJones"}
    assert draw(FULL, 20) == draw(FULL, 20) != draw(FULL, 20, seed=1)
    assert {"I", "I[0]", "I[3]"} <= set(names(draw(FULL, 100, PlaneSet(4))))


def test_reweighting_restricting_and_extending():
    favoured = names(draw(FULL.reweighted("LUnary", {"gabor": 20, "laws": 0}), 200))
    assert favoured.count("gabor") > 5 * favoured.count("laplace")
    assert "laws" not in favoured
    restricted = FULL.without("erode", "dilate", "open", "close", "LUnary")
    assert "Morph" not in str(restricted)
    assert set(names(draw(restricted, 100))).isdisjoint({"erode", "gabor", "laws"})
    assert "ggm" in names(draw(HAAR.extended("Feature", "ggm(violaJones)"), 20))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: FULL.without("gabbor"), "does not use"),
        (lambda: HAAR.without("violaJones"), "needs a rule for Feature"),
        (lambda: FULL.reweighted("LUnary", {"ggm": 1}), "no production"),
        (lambda: FULL.reweighted("LUnary", {"laws": -1}), "not a grammar"),
        (lambda: FULL.extended("Unary", "ggm(ggm(I))"), "must read like"),
        (lambda: draw(HAAR.extended("Feature", "sobel"), 50), "register_operator"),
        (lambda: draw(HAAR.extended("Feature", "mult"), 50), "it takes 2"),
        (lambda: draw(Grammar(rules={"Feature": {"ggm(Feature)": 1}}), 1), "hardly ever"),
    ],
)
def test_a_mistake_in_a_grammar_is_named(mistake, message):
    with pytest.raises(BoostvizError, match=message):
        mistake()


def test_programs_survive_json():
    planes = PlaneSet(3)
    for program in draw(FULL, 100, planes):
        assert Program.restore(json.loads(json.dumps(program.store())), planes.names) == program


def chain(name, count, parameters, arity=1):
    return [["I", [], []], *([name, [k] * arity, parameters] for k in range(count))]


@pytest.mark.parametrize(
    "stored",
    [
        [],
        [["I[7]", [], []]],
        [["I", [], []], ["ggm", [1], [1]]],
        [["I", [], []], ["ggm", [-1], [1]]],
        chain("ggm", 1, [1], arity=2),
        chain("ggm", 1, []),
        chain("ggm", 1, [1e9]),
        chain("ggm", 1, [float("nan")]),
        chain("erode", 1, [0, 10_000, 1]),
        chain("open", 3, [0, 15, 1]),
        chain("sigmoid", 13, [0, 1]),
        chain("mult", 10, [], arity=2),
    ],
)
def test_a_stored_program_past_the_limits_is_refused(stored):
    with pytest.raises(ValueError):
        Program.restore(stored, ["I"])
