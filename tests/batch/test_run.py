import csv
import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import rasterio
import tifffile
from rasterio.transform import from_origin
from skimage.measure import label

from boostviz import BoostvizError, load_model
from boostviz.batch import products
from boostviz.batch.jobs import list_jobs
from boostviz.batch.run import BatchOptions, BatchProgress, Outcome, run_batch
from boostviz.boundaries.map_files import load_boundary_map
from boostviz.data.annotations.corrections import Corrections
from boostviz.data.project import Entry, Marks, Project
from boostviz.data.project_folder import ProjectFolder, load_project
from boostviz.results.readers import load_frames
from boostviz.results.record import load_batch, load_candidates
from tests.quick_models import discs, quick_model, write_picture, write_scene


@pytest.fixture
def model():
    return quick_model("objects")


@pytest.fixture
def folder(tmp_path):
    for seed in range(3):
        write_scene(tmp_path / "dé part" / f"{seed}.png", 10 + seed)
    (tmp_path / "dé part" / "Thumbs.db").write_bytes(b"not an image")
    return tmp_path / "dé part"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def run(model, inputs, out, **options):
    events = run_batch(model, inputs, out, BatchOptions(**options))
    return [event for event in events if isinstance(event, Outcome)]


def table(path):
    return list(csv.reader(path.read_text(encoding="utf-8").splitlines()))


def results(out):
    return sorted(path.relative_to(out).as_posix() for path in out.glob("[!.]*/*"))


def write_geotiff(path, pixels):
    place = {"crs": "EPSG:32611", "transform": from_origin(400_000, 3_700_000, 0.5, 0.5)}
    with rasterio.open(path, "w", "GTiff", *pixels.shape[::-1], 1, dtype="uint8", **place) as file:
        file.write(pixels, 1)
    return path


def test_a_folder_gives_points_and_counts(model, folder, out):
    events = list(run_batch(model, [folder], out))
    done = [event.done for event in events if isinstance(event, BatchProgress)]
    assert done == sorted(done) and (done[0], done[-1]) == (0, 3)
    assert table(out / "counts.csv") == [["image", "count"], *([n, "13"] for n in "012")]
    wanted = model.detect(folder / "1.png")
    np.testing.assert_allclose(
        load_frames(out / "points/1.csv")[None].points, wanted.points, atol=1e-3
    )


@pytest.mark.parametrize("threads", ["1", "3"])
def test_tiles_give_the_whole_images_points(model, tmp_path, out, monkeypatch, threads):
    monkeypatch.setenv("BOOSTVIZ_THREADS", threads)
    monkeypatch.setattr(products.objects, "WORKING_TILE", 90)
    path = write_scene(tmp_path / "wide.png", 5, (250, 330))
    run(model, [path], out, threshold=0.02)
    model.detect(path, threshold=0.02).save(tmp_path / "whole.csv")
    assert table(out / "points/wide.csv") == table(tmp_path / "whole.csv")


def test_bad_files_are_reported_and_the_rest_go_on(model, folder, out):
    run(model, [folder], out)
    (folder / "0.png").write_bytes((folder / "0.png").read_bytes()[:3_000])
    (folder / "1 empty.tif").touch()
    tifffile.imwrite(folder / "1 bands.tif", np.stack([discs(k)[0] for k in range(3)], axis=-1))
    errors = {o.name: o.error for o in run(model, [folder, folder / "gone.png"], out) if o.error}
    causes = {"0": "cut short", "1 empty": "empty", "1 bands": "3 channel", "gone": "no such"}
    assert errors.keys() == causes.keys()
    assert all(name in errors[name] and cause in errors[name] for name, cause in causes.items())
    assert results(out) == ["points/1.csv", "points/2.csv"]
    assert len(table(out / "counts.csv")) == 3 and len(table(out / "failed.csv")) == 5
    run(model, [folder / "1.png", folder / "2.png"], out)
    assert not (out / "failed.csv").exists()


def test_a_format_that_fails_costs_nothing_else(model, folder, out):
    for _ in ("afresh", "again"):
        (outcome,) = run(model, [folder / "0.png"], out, formats=("geopackage", "coco"))
        assert "no place on a map" in outcome.unwritten[0] and outcome.count == 13
    assert results(out) == ["coco/0.json", "points/0.csv"] and len(table(out / "failed.csv")) == 2
    assert table(out / "counts.csv")[1] == ["0", "13"]


def test_a_cancelled_batch_resumes(model, folder, out):
    events = run_batch(model, [folder], out)
    next(event for event in events if isinstance(event, Outcome))
    with pytest.raises(BoostvizError, match="another batch"):
        run(model, [folder], out)
    events.close()
    assert results(out) == ["points/0.csv"] and not (out / "counts.csv").exists()
    with (out / ".batch/finished.jsonl").open("a") as file:
        file.write('\n{"name": "cut sh')
    assert [outcome.resumed for outcome in run(model, [folder], out)] == [True, False, False]
    assert [outcome.resumed for outcome in run(model, [folder], out)] == [True] * 3
    assert [row[1] for row in table(out / "counts.csv")] == ["count", "13", "13", "13"]


def test_resuming_notices_every_change(model, folder, out):
    def redone(model, **options):
        return [o.name for o in run(model, [folder], out, **options) if not o.resumed]

    assert redone(model) == ["0", "1", "2"]
    write_scene(folder / "0.png", 99)
    (out / "points/2.csv").unlink()
    assert redone(model) == ["0", "2"]
    for options in ({"threshold": 0.1}, {"size": 14}, {"formats": ("coco",)}, {}):
        assert len(redone(model, **options)) == 3
    assert not list((out / "coco").iterdir())
    assert len(redone(model.prefix(2))) == 3


def test_namesakes_are_kept_apart(tmp_path):
    names = ["may/raw/a.png", "june/raw/A.png", "may_a.png", "b.png", "b.tif", "b.png", "c.ome.tif"]
    jobs = list_jobs([tmp_path / name for name in names])
    assert [job.name for job in jobs] == ["may_a_2", "june_A", "may_a", "b_png", "b_tif", "c"]


def test_which_files_a_folder_stands_for(tmp_path):
    for name in ("set/images/x/a.png", "set/masks/a.png", "flat/b.png", "flat/o/boundaries/b.png"):
        write_scene(tmp_path / name, 0)
    assert [job.source.parent.name for job in list_jobs([tmp_path / "set"])] == ["x"]
    (tmp_path / "flat/o/.batch").mkdir()
    assert len(list_jobs([tmp_path / "flat"], recursive=True)) == 1
    write_scene(tmp_path / "plain/may/c.png", 0)
    with pytest.raises(BoostvizError, match="--recursive"):
        list_jobs([tmp_path / "plain"])


@pytest.mark.skipif(sys.platform != "linux", reason="others refuse such a file name")
def test_a_name_in_another_encoding_is_done_and_resumed(model, folder, out):
    path = (folder / "0.png").rename(folder / os.fsdecode(b"caf\xe9.png"))
    assert [run(model, [path], out)[0].resumed for _ in range(2)] == [False, True]
    assert load_batch(out).planes[0].path == path


def test_pictures_that_are_passed_over_are_named(folder, caplog):
    (folder / "slide.webp").touch()
    (folder / "0_mask.png").touch()
    assert len(list_jobs([folder])) == 3 and "slide.webp" in caplog.text
    assert "0_mask.png" in caplog.text


def test_a_stack_gets_a_frame_column(model, tmp_path, out):
    planes = [discs(1)[0], np.full((120, 160), 70, np.uint8), discs(2)[0]]
    tifffile.imwrite(
        tmp_path / "=film.tif", np.stack(planes), imagej=True, metadata={"axes": "TYX"}
    )
    run(model, [tmp_path / "=film.tif"], out)
    rows = [["'=film", frame, count] for frame, count in zip("012", ("13", "0", "13"), strict=True)]
    assert table(out / "counts.csv") == [["image", "frame", "count"], *rows]
    assert sorted(load_frames(out / "points/=film.csv")) == [0, 2]


def test_map_formats(model, tmp_path, out):
    pixels, centres, _ = discs(7)
    source = write_geotiff(tmp_path / "map.tif", pixels)
    run(model, [source], out, formats=("coco", "geojson", "geotiff"))
    assert len(json.loads((out / "coco/map.json").read_text())["annotations"]) == 13
    assert len(json.loads((out / "geojson/map.geojson").read_text())["features"]) == 13
    with rasterio.open(out / "geotiff/map.tif") as mask, rasterio.open(source) as image:
        assert mask.transform == image.transform and mask.read(1)[tuple(centres.T)].mean() > 0.8


def test_a_huge_boundary_map_is_a_tiff_with_the_same_values(tmp_path, out, monkeypatch):
    model = quick_model("boundaries")
    monkeypatch.setattr(type(model.method), "tile_side", 100)
    source = write_geotiff(tmp_path / "map.tif", discs(7)[0])
    run(model, [source], out)
    small = load_boundary_map(out / "boundaries/map.png")
    np.testing.assert_allclose(small, model.detect(source).thinned, atol=1e-5)
    monkeypatch.setattr(products.boundaries, "MAX_PNG_AREA", 1_000)
    monkeypatch.setattr(products.boundaries, "_LARGEST_IN_MEMORY", 1_000)
    run(model, [source], out, threshold=1e-9)
    assert results(out) == ["boundaries/map.tif"] and small.max() > 0.3
    with rasterio.open(out / "boundaries/map.tif") as file:
        assert file.crs == "EPSG:32611"
        np.testing.assert_array_equal(file.read(1) / 65535, small)


def test_annotations_are_never_overwritten(model, folder):
    (folder / "points").mkdir()
    (folder / "points/1.csv").write_text("x,y\n1,2\n")
    with pytest.raises(BoostvizError, match="1.csv.*overwritten"):
        run(model, [folder], folder)
    assert (folder / "points/1.csv").read_text() == "x,y\n1,2\n"


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".batch" not in path.parts)
    return {path: path.read_bytes() for path in files}


def refused(match, model, inputs, out, **options):
    before = snapshot(out)
    with pytest.raises(BoostvizError, match=match):
        run(model, inputs, out, **options)
    assert snapshot(out) == before


@pytest.mark.parametrize("name", ["counts.csv", "failed.csv", "points/0.csv", "coco/2.json"])
def test_a_file_that_no_batch_wrote_is_kept(model, folder, out, name):
    (out / name).parent.mkdir(parents=True)
    (out / name).write_text("x,y,confidence\n1,2,0.5\n")
    refused(f"{Path(name).name}: is not recorded", model, [folder], out, formats=("coco",))
    assert not (out / ".batch").exists()


@pytest.mark.parametrize("name", ["counts.csv", "points/1.csv"])
def test_a_result_corrected_by_hand_is_kept(model, folder, out, name):
    run(model, [folder], out)
    (out / name).write_bytes((out / name).read_bytes().replace(b"1", b"7"))
    refused(f"{Path(name).name}: has been changed", model, [folder], out)


def test_the_results_of_other_images_are_kept(model, folder, out, tmp_path):
    run(model, [folder], out)
    for name in ("0.png", "new.png"):
        refused("0.csv: was made from", model, [write_scene(tmp_path / "b" / name, 1)], out)
    refused("another command", quick_model("boundaries"), [folder], out)
    (folder / "2.png").unlink()
    refused("2.csv: was made from", model, [folder], out, threshold=0.9)
    (out / "points/2.csv").rename(out / "points/old 2.csv")
    assert len(run(model, [folder], out, threshold=0.9)) == 2


def test_no_outdated_table_stays_beside_new_ones(model, tmp_path, out):
    for month in ("may", "june"):
        write_scene(tmp_path / "all" / month / "a.png", 1)
        run(model, [tmp_path / "all"], out, recursive=True)
    assert results(out) == ["points/june_a.csv", "points/may_a.csv"]
    events = run_batch(model, [tmp_path / "all"], out, BatchOptions(0.9, recursive=True))
    next(event for event in events if isinstance(event, Outcome))
    events.close()
    assert results(out) == ["points/june_a.csv"]
    with pytest.raises(BoostvizError, match="no finished batch"):
        load_batch(out)


def test_deleting_the_hidden_record_redoes_everything(model, folder, out):
    run(model, [folder], out)
    shutil.rmtree(out / ".batch")
    assert [outcome.resumed for outcome in run(model, [folder], out)] == [False] * 3


def test_results_say_what_made_them_and_keep_weak_detections(model, folder, out, tmp_path):
    model.save(tmp_path / "model.boostviz")
    saved = (tmp_path / "model.boostviz").read_bytes()
    threshold = float(np.median(model.detect(folder / "1.png").confidence))
    for _ in ("afresh", "resumed"):
        run(load_model(tmp_path / "model.boostviz"), [folder], out, threshold=threshold)
        batch = load_batch(out)
        assert (batch.threshold, batch.model_sha256) == (
            threshold,
            hashlib.sha256(saved).hexdigest(),
        )
        assert (out / "batch-model.boostviz").read_bytes() == saved
        plane = batch.planes[1]
        assert (plane.path, plane.shape, plane.size) == (folder / "1.png", (120, 160), 12)
        weak = load_candidates(out, plane)
        assert len(weak.above(threshold)) == plane.count < len(weak)
        assert np.array_equal(weak.points, model.detect(plane.path, threshold=0.02).points)


def test_the_mask_follows_corrections(model, tmp_path, out):
    source = write_geotiff(tmp_path / "map.tif", discs(7)[0])
    found = model.detect(source).points
    changes = Corrections().delete(found[0]).move(found[1], (2, 80)).add((117, 3))
    project = Project(entries=(Entry(source, marks=Marks(corrections=changes)),))
    run(model, [source], out, formats=("geotiff",), corrections=project)
    mask, plain = tifffile.imread(out / "geotiff/map.tif") > 0, model.mask(source)
    blobs = label(plain)
    gone = np.isin(blobs, blobs[tuple(found[:2].round().astype(int).T)])
    assert mask[2, 80] and mask[117, 3] and not mask[gone].any() and mask[plain & ~gone].all()


def test_a_project_brings_its_filters_and_guessed_outlines(model, folder, out):
    project = Project(entries=(Entry(folder / "0.png"),), filters=("x<70",), guesses_outlines=True)
    [outcome] = run(model, [project], out, filters=["y<70"])
    assert 0 < outcome.count == (model.detect(folder / "0.png").points < 70).all(axis=1).sum()
    assert "area" in (out / "points/0.csv").read_text("utf-8")


def test_inputs_that_are_all_missing_leave_no_folder(model, tmp_path, out):
    with pytest.raises(BoostvizError, match="typo"):
        run(model, [tmp_path / "typo"], out)
    assert not out.exists()


def test_a_missing_extra_is_named_before_any_work(model, folder, out, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyogrio", None)
    with pytest.raises(BoostvizError, match=r'pip install "boostviz\[gis\]"'):
        run(model, [folder], out, formats=("geopackage",))
    assert not out.exists()


def test_a_size_finds_objects_at_another_resolution(model, tmp_path, out):
    pixels, centres, _ = discs(10)
    path = write_picture(tmp_path / "large.png", pixels.repeat(4, axis=0).repeat(4, axis=1))
    assert run(model, [path], out, size=4 * model.size)[0].count == len(centres)


@pytest.mark.parametrize("task", ["objects", "boundaries"])
def test_rasters_follow_the_threshold(task, tmp_path):
    path, shown = write_scene(tmp_path / "a.png", 10), []
    for threshold in (0.1, 1.0):
        out = tmp_path / str(threshold)
        run(quick_model(task), [path], out, threshold=threshold, formats=("geotiff",))
        shown.append(np.count_nonzero(tifffile.imread(out / "geotiff/a.tif")))
    assert shown[0] > shown[1]


def test_bad_options_stop_the_batch_before_it_starts(model, folder, out):
    for options in ({"threshold": 2}, {"size": 0}, {"size": float("nan")}):
        with pytest.raises(BoostvizError):
            run(model, [folder], out, **options)
    assert not out.exists()
    with pytest.raises(BoostvizError, match="cannot be written"):
        run(model, [folder], folder / "0.png" / "out")


def test_a_small_job_does_not_import_dask(model, folder, out, tmp_path):
    model.save(tmp_path / "model")
    code = "import sys, boostviz.cli.app as a; a.main(); print(*sys.modules)"
    command = [sys.executable, "-c", code, "detect", tmp_path / "model", folder, "-o", out]
    root, threads = Path(__file__).parents[2], os.environ | {"BOOSTVIZ_THREADS": "2"}
    modules = subprocess.check_output(command, cwd=root, env=threads, text=True).split()
    assert len(results(out)) == 3 and not {"dask", "napari", "qtpy", "matplotlib"} & set(modules)


def test_a_projects_corrections_are_counted_and_named(model, folder, out, tmp_path):
    found = model.detect(folder / "0.png").points
    project = ProjectFolder(tmp_path / "study")

    def counts(corrections):
        corrected = Entry(folder / "0.png", marks=Marks(corrections=corrections))
        project.save(Project(entries=(corrected, Entry(folder / "1.png"))))
        resumed = [outcome.resumed for outcome in run(model, [load_project(project.path)], out)]
        return resumed, table(out / "counts.csv")

    changes = Corrections().delete(found[0]).delete(found[1]).move(found[2], (1, 2)).add((110, 3))
    _, first = counts(changes)
    assert first[0] == ["image", "count", "added", "moved", "deleted"]
    assert first[1] == ["0", str(len(found) - 1), "1", "1", "2"] and first[2][2:] == ["0"] * 3
    assert [row[3] for row in table(out / "points/0.csv")[1:4]] == ["added", "moved", "detected"]
    assert counts(changes) == ([True, True], first)
    refused("0.png with corrections, which is not an input", model, [folder], out)
    resumed, last = counts(Corrections())
    assert resumed == [False, True] and last[1] == ["0", str(len(found))]
