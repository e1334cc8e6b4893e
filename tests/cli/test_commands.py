import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import PIL.Image
import pytest
import typer

from boostviz import PRESETS, load_model
from boostviz.cli.app import build_app
from boostviz.cli.terminal import printable, progress
from boostviz.cli.train import choose_settings
from boostviz.data.project import SavedRun
from boostviz.data.project_folder import ProjectFolder
from tests.quick_models import discs, quick_model, write_picture

QUICK = "--preset fast --rounds 12 --draws 2000 --features-per-tree 40 --learning-rate 0.4"
ROOT = Path(__file__).parents[2]


def test_objects_from_training_to_scores(boostviz):
    assert boostviz(f"train objects train -o m/model {QUICK} --labels masks --seed 3").out == ""
    model = load_model("m/model")
    assert model.settings.seed == 3 and model.size == pytest.approx(13, abs=2)
    assert "26 found in 2 file" in boostviz("detect m/model test/images -o out").err
    assert Path("out/points/7.csv").read_text().startswith("x,y,confidence\n")
    for truth in ("test", "test/points", "test/masks"):
        scores = json.loads(boostviz(f"evaluate objects out/points {truth} --radius 4 --json").out)
        assert scores["f1"] == scores["best_f1"] == 1 and scores["images"] == 2
    boostviz("evaluate objects out test --radius 4 --plot pr.svg --per-image each.csv")
    assert Path("each.csv").read_text().splitlines()[1].startswith("7,13,13,1.0")
    assert Path("pr.svg").exists()


def test_boundaries_from_training_to_scores(boostviz):
    boostviz(f"train boundaries train -o model --val train {QUICK}")
    boostviz("detect model test -o out")
    assert PIL.Image.open("out/boundaries/7.png").mode == "I;16"
    line = "evaluate boundaries out test/groundTruth --thresholds 9 --json --per-image each.csv"
    scores = json.loads(boostviz(line).out)
    assert scores["ois"] > 0.8 and scores["ods"] > 0.8 and scores["tolerance_px"] == 1.5
    assert len(Path("each.csv").read_text().splitlines()) == 3
    assert "size" in boostviz("detect model test -o out --size 9", code=1).err


def test_the_official_boundary_scores(boostviz, shared_data):
    Path("five").symlink_to(shared_data / "bsds500-reference/five-images")
    official = [float(word) for word in Path("five/official/eval_bdry.txt").read_text().split()]
    result = boostviz("evaluate boundaries five/ucm2 five/groundTruth --thresholds 5 --json")
    scores = [json.loads(result.out)[name] for name in ("ods", "ois", "ap")]
    assert scores == pytest.approx([official[3], official[6], official[7]], abs=0.002)


def test_points_without_a_file_count_as_missed(boostviz):
    shutil.copytree("test/points", "found")
    Path("found/8.csv").unlink()
    result = boostviz("evaluate objects found test --radius 1 --criterion cueing --json")
    assert json.loads(result.out)["recall"] == 0.5 and "such as 8" in result.err


def test_an_unlabelled_area_is_not_scored(boostviz):
    Path("test/points/7.csv").rename("7.csv")
    shutil.rmtree("test/masks")
    first = Path("7.csv").read_text().splitlines()[1]
    Path("test/points/7.csv").write_text(f"x,y,label,complete\n{first},object,no\n")
    shutil.copy("test/points/8.csv", ".")
    scores = json.loads(boostviz("evaluate objects . test/points --radius 4 --json").out)
    assert scores["precision"] == scores["recall"] == 1


def test_a_project_through_its_life(boostviz):
    boostviz("project create study train --test test --labels points")
    boostviz("project role study validate 2.png")
    assert "2 train, 1 validate, 2 test" in boostviz("info study").out
    Path("train/images").rename("moved")
    assert boostviz(f"train objects study -o model {QUICK}", code=1).err.count("is missing") == 3
    assert "0 images are still missing" in boostviz("project relink study 0 moved/0.png").err
    boostviz(f"train objects study -o model --size 12 {QUICK}")
    folder = ProjectFolder("study")
    folder.save(replace(folder.open(), runs=(SavedRun("first", Path("model")),)))
    assert "in 5 file" in boostviz("detect study study -o out").err
    result = boostviz("evaluate objects out study --radius 4 --json")
    assert json.loads(result.out)["images"] == 2 and json.loads(result.out)["f1"] > 0.9
    boostviz("export report study study -o report.html")
    assert "data:image" in Path("report.html").read_text(encoding="utf-8")


def test_exports_and_info(boostviz):
    quick_model("objects").save("model")
    boostviz("export needles model -o needles.png")
    boostviz("export animation model test --image 8 -o rounds.gif")
    boostviz("export script model train -o again.py")
    assert PIL.Image.open("needles.png").width > 200 and PIL.Image.open("rounds.gif").n_frames > 1
    assert "import boostviz" in Path("again.py").read_text()
    described = boostviz("info model --rounds").out
    assert re.search(r"preset +fast", described) and re.search(r"\n1 +loss", described)
    assert (Path(boostviz("sample trees").out.strip()) / "points").is_dir()


def test_the_samples_are_copied_and_never_over_a_folder_that_is_there(boostviz):
    assert boostviz("sample -o sample_data").out.strip() == "sample_data"
    assert re.search(r"objects +70", boostviz("check sample_data/cars").out)
    assert Path("sample_data/CREDITS.md").is_file()
    assert "is there already" in boostviz("sample cars -o train", 1).err
    assert not Path("train/detect").exists()


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("train objects nowhere -o m", 1, "nowhere: no such folder"),
        ("train objects train -o train", 1, "train: is a folder"),
        ("train objects train -o model/m", 1, "cannot be written"),
        ("train objects train -o m --rounds 0", 1, "rounds=0"),
        ("train objects train -o m --programs 5", 1, "has no --programs"),
        ("train objects train -o m --search", 1, "--preset beamer"),
        ("train objects train -o m --preset f3boost", 2, "beamer"),
        ("train boundaries train -o m --split val", 1, "no split val"),
        ("detect train/images/0.png test -o out", 1, "not a boostviz model"),
        ("detect train test -o out", 1, "train: is not a project"),
        ("detect model test", 2, "--output"),
        ("detect model .hidden -o out", 1, "holds no images"),
        ("detect model gone.png -o out", 1, "gone.png: no such file"),
        ("detect model test -o test", 1, "7.csv"),
        ("detect model test -o out --threshold 50", 1, "0 to 1"),
        ("detect model test -o out --format xlsx", 1, "geojson"),
        ("evaluate objects train test --radius 4", 1, "0.csv"),
        ("evaluate objects test test --radius 0", 1, "--radius"),
        ("evaluate boundaries test/points test", 1, "holds no .png"),
        ("export animation model test --image 1 -o a.gif", 1, "Try 7"),
        pytest.param(f"train objects {'n' * 300} -o m", 1, "Check the path", id="long name"),
        ("gui nowhere", 1, "nowhere"),
        ("paint", 2, "paint"),
    ],
)
def test_a_mistake_is_one_line(boostviz, line, code, words):
    quick_model("objects").save("model")
    Path(".hidden").mkdir()
    result = boostviz(line, code)
    assert words in result.err and result.err.count("\n") == 1 and not result.out


def test_options_change_a_projects_settings():
    saved = PRESETS["objects"]["fast"].changed(size=20, rounds=7).model_dump(mode="json")
    same = choose_settings("objects", saved, {"seed": 0, "size": None, "depth": 2})
    assert (same.preset, same.size, same.rounds, same.depth) == ("fast", 20, 7, 2)
    other = choose_settings("objects", saved, {"preset": "beamer", "post_filters": ["median"]})
    assert other == PRESETS["objects"]["beamer"].changed(size=20, post_filters=("median",))


def commands(group, words=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*words, name))
        else:
            yield " ".join((*words, name)), command


def test_every_setting_is_an_option_and_the_rest_are_in_the_manual(boostviz):
    manual = (ROOT / "docs/command-line.md").read_text(encoding="utf-8")
    for name, command in commands(typer.main.get_command(build_app())):
        task = name.removeprefix("train ")
        settings = {field for preset in PRESETS.get(task, {}).values() for field, _ in preset}
        assert settings <= {parameter.name for parameter in command.params}
        flags = [p.opts[-1] for p in command.params if p.name not in settings and "-" in p.opts[0]]
        assert [words for words in (f"boostviz {name}", *flags) if words not in manual] == []
        assert "Usage" in boostviz(f"{name} --help").out


@pytest.mark.parametrize("line", ["--help", "detect --help", "train objects --help"])
def test_help_imports_nothing_slow(line):
    command = [sys.executable, "-X", "importtime", "-m", "boostviz", *line.split()]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    imported = {row.rpartition("|")[2].strip() for row in result.stderr.splitlines()}
    assert "typer" in imported and not imported & {"numba", "scipy", "cv2", "dask", "napari"}


def test_a_terminal_gets_a_bar_and_names_stay_text(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    with progress() as show:
        show("[/odd] name", 0.5)
    captured = capsys.readouterr()
    assert "[/odd] name" in captured.err and not captured.out
    assert printable("é\x1b[2J\nb") == "é\\x1b[2J b"


def test_truth_is_read_as_training_reads_it(boostviz):
    for seed, most in ((7, 99), (8, 2)):  # alone, two instances could be the labels 1 and 2
        mask = discs(seed)[2]
        numbered = cv2.connectedComponents(mask)[1].astype("uint8")
        write_picture(Path(f"test/masks/{seed}.png"), numbered * (numbered <= most))
        write_picture(
            Path(f"maps/{seed}.png"), (mask != cv2.erode(mask, None)).astype("uint8") * 255
        )
        for annotator in (1, 2):
            shutil.copy(f"test/groundTruth/{seed}.png", f"test/groundTruth/{seed}_{annotator}.png")
        Path(f"test/groundTruth/{seed}.png").unlink()
    scores = json.loads(boostviz("evaluate objects test/points test/masks --radius 2 --json").out)
    assert scores["recall"] == 1 and scores["precision"] == pytest.approx(15 / 26)
    result = boostviz("evaluate boundaries maps test/groundTruth --thresholds 3 --json")
    assert json.loads(result.out)["ods"] > 0.8 and not result.err


def test_validation_takes_the_labels_it_has_and_no_learned_image(boostviz):
    shutil.rmtree("test/masks")
    shutil.rmtree("test/groundTruth")
    assert "held-out" in boostviz(f"train objects train -o m --labels masks --val test {QUICK}").err
    same = boostviz(f"train objects train -o m --val train/images {QUICK}").err
    assert "3 images of" in same and "39; missed objects and false alarms not checked yet" in same
