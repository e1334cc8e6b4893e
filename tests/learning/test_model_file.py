import json
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import boostviz
from boostviz import BoostvizError
from boostviz.learning.model_file import FORMAT_VERSION, MAX_JSON_BYTES
from tests.learning.saved_models import (
    KINDS,
    TABLE_MODELS,
    VERSIONS,
    damage,
    fixture_path,
    result_of,
    rewritten,
    table_of,
)
from tests.quick_models import quick_model


@pytest.mark.parametrize("task", ["objects", "boundaries"])
def test_a_loaded_model_is_the_saved_one(task, tmp_path):
    model = quick_model(task)
    model.save(tmp_path / "été 1.boostviz")
    loaded = boostviz.load_model(tmp_path / "été 1.boostviz")
    np.testing.assert_array_equal(result_of(loaded), result_of(model))
    loaded.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "été 1.boostviz").read_bytes()


def test_every_format_has_stored_models():
    assert list(range(1, FORMAT_VERSION + 1)) == VERSIONS


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("kind", KINDS)
def test_models_of_every_format_give_the_results_they_gave(kind, version):
    path = fixture_path(kind, version)
    expected = np.load(path.with_suffix(".npy")).astype(np.float32)
    found = result_of(boostviz.load_model(path))
    assert found.shape == expected.shape
    # Processors round differently, and now and then that tips one question of one tree.
    assert np.mean(np.abs(found - expected) > 0.02) < 0.01
    assert np.corrcoef(found.ravel(), expected.ravel())[0, 1] > 0.995


@pytest.mark.parametrize(("kind", "version"), TABLE_MODELS)
def test_stored_models_give_the_tables_they_gave(kind, version):
    path = fixture_path(kind, version)
    expected = np.load(path.with_suffix(".npz"))
    found = table_of(boostviz.load_model(path), expected["pixels"])
    np.testing.assert_allclose(found["places"], expected["places"], atol=0.3)
    np.testing.assert_allclose(found["confidence"], expected["confidence"], atol=0.02)
    assert found["classes"].tolist() == expected["classes"].tolist()
    # The stored outlines come from scoring every pixel, where most are now interpolated.
    share = 0.04 if kind == "outlines" else 0.01
    assert np.sum(found["labels"] != expected["labels"]) < share * np.sum(expected["labels"] > 0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda index: index.update(version=99), "newer boostviz"),
        (lambda index: index["settings"].update(size=1e9), "damaged"),
        (lambda index: index["settings"].update(extra_channels=["mine"]), "register_channel"),
        (lambda index: index["scorer"]["leaves"].update(shape=[10**6, 10**6]), "damaged"),
        (lambda index: index["scorer"]["feature"].update(dtype="|O"), "damaged"),
        (lambda index: index["scorer"]["feature"].update({"$array": 1}), "damaged"),
        (lambda index: index.update(padding=" " * MAX_JSON_BYTES), "over the limit"),
    ],
)
def test_faults_are_named(change, message, tmp_path):
    with zipfile.ZipFile(fixture_path("objects-default")) as archive:
        index, arrays = json.loads(archive.read("model.json")), archive.read("arrays.bin")
    change(index)
    with pytest.raises(BoostvizError, match=message):
        boostviz.load_model(rewritten(tmp_path / "model", index, arrays))


@pytest.mark.parametrize("kept", [0, 10, 2000, -10])
def test_a_truncated_file_is_refused(kept, tmp_path):
    (tmp_path / "cut").write_bytes(fixture_path("objects-default").read_bytes()[:kept])
    with pytest.raises(BoostvizError, match="cut: not a boostviz model"):
        boostviz.load_model(tmp_path / "cut")


@pytest.mark.parametrize("kind", KINDS)
@given(seed=st.integers(0, 10**6))
def test_any_damage_is_refused_or_harmless(kind, seed, tmp_path_factory):
    path = damage(kind, seed, tmp_path_factory.getbasetemp() / "damaged")
    try:
        result = result_of(boostviz.load_model(path), side=32)
    except BoostvizError as error:
        assert "\n" not in str(error)
    else:
        assert ((result >= 0) & (result <= 1)).all()
