import gc
import os

import pytest
from PIL import Image

os.environ["NAPARI_CONFIG"] = ""  # neither read nor overwrite the developer's own settings
napari = pytest.importorskip("napari")

from napari_boostviz.state.session import Session  # noqa: E402
from napari_boostviz.workbench import Relay, Workbench  # noqa: E402
from tests.plugin.driver import Driver  # noqa: E402
from tests.plugin.scenes import spots  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def private_autosaves(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BOOSTVIZ_AUTOSAVE", str(tmp_path_factory.mktemp("autosave")))
        yield


@pytest.fixture
def session(qapp):
    """The state without a viewer. `problems` lists what would have been notifications."""
    relay = Relay()
    session = Session(relay.post)
    session.problems = []
    session.failed.connect(session.problems.append)
    yield session
    relay.closed = True
    session.worker.close()


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "work" / "my imágenes"
    folder.mkdir(parents=True)
    for seed in range(3):
        Image.fromarray(spots(seed=seed)[0]).save(folder / f"spots {seed}.png")
    (folder / "Thumbs.db").write_bytes(b"0")
    return folder


@pytest.fixture(autouse=True)
def no_open_dialogs(monkeypatch):
    """A file dialog that the test does not answer would wait for ever."""

    def refuse(*arguments):
        raise AssertionError(f"Nobody answers the dialog {arguments[1]!r}")

    for name in ("getSaveFileName", "getOpenFileNames", "getExistingDirectory"):
        monkeypatch.setattr(f"napari_boostviz.widgets.common.QFileDialog.{name}", refuse)


@pytest.fixture
def answer(monkeypatch, no_open_dialogs):
    """Stands in for the user at the next file dialog."""

    def answer(path):
        dialogs = "napari_boostviz.widgets.common.QFileDialog"
        monkeypatch.setattr(f"{dialogs}.getSaveFileName", lambda *_: (str(path), ""))
        monkeypatch.setattr(f"{dialogs}.getOpenFileNames", lambda *_: ([str(path)], ""))
        monkeypatch.setattr(f"{dialogs}.getExistingDirectory", lambda *_: str(path))

    return answer


@pytest.fixture(scope="session")
def shared_window(qapp, private_autosaves):
    """One window serves every test, as opening one takes seconds without a graphics card."""
    driver = Driver(napari.Viewer())
    driver.settle()
    gc.freeze()  # as `launch` does
    # Drawing in software would take most of the time, so each test draws once, at its end.
    driver.window.setUpdatesEnabled(False)
    yield driver
    driver.viewer.close()
    gc.unfreeze()


@pytest.fixture
def bench(shared_window, qtbot, tmp_path, monkeypatch):
    """A `Driver` of an empty window. A notification that the test does not clear fails it."""
    driver, session = shared_window, shared_window.session
    monkeypatch.setenv("BOOSTVIZ_AUTOSAVE", str(tmp_path / "autosave"))
    driver.problems = []
    monkeypatch.setattr("napari_boostviz.workbench.show_error", driver.problems.append)
    monkeypatch.setattr(Workbench, "dock_in_sight", False)  # so every problem is a notification
    shown = set(session.preview.shown)
    yield driver
    driver.window.grab()
    session.set_live(False)
    driver.bench.tools.clicking = False
    driver.dock.annotate.clicking.setChecked(False)
    driver.bench.tools.pick(None)
    for name, widget in list(driver.viewer.window.dock_widgets.items()):
        if widget is not driver.dock and "boostviz" in name:
            driver.viewer.window.remove_dock_widget(widget)
    session.set_task("objects")
    driver.files.start_afresh()
    driver.viewer.layers.clear()
    session.preview.shown = shown
    driver.settle()
    driver.files.put_off_recovery()
    driver.dock.check.scope.setCurrentIndex(0)
    driver.dock.steps.go_to("mark")
    assert driver.problems == []
