import pytest

from boostviz import BoostvizError
from boostviz.data.files.outputs import RECORD, protected_output


def write(path, command, source, text="result"):
    with protected_output(path, command, source):
        path.write_text(text)


def test_a_command_replaces_only_its_own_unchanged_output(tmp_path):
    path, data = tmp_path / "out.csv", tmp_path / "data"
    write(path, "train", data, "first")
    with (tmp_path / RECORD).open("a") as record:
        record.write('\n["out.csv", "cut sh')
    write(path, "train", data / ".." / "data", "second")
    write(path, "train", data, "third")
    with pytest.raises(BoostvizError, match="out.csv: was made from .*data"):
        write(path, "train", tmp_path / "other")
    with pytest.raises(BoostvizError, match="another command"):
        write(path, "export", data)
    path.write_text("third, corrected")
    with pytest.raises(BoostvizError, match="has been changed"):
        write(path, "train", data)
    assert path.read_text() == "third, corrected"


def test_the_users_own_file_or_folder_is_refused(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "folder").mkdir()
    for name in ("notes.txt", "folder"):
        with pytest.raises(BoostvizError, match=f"{name}: is not recorded.*another name"):
            write(tmp_path / name, "train", tmp_path)
    assert (tmp_path / "notes.txt").read_text() == "mine" and not (tmp_path / RECORD).exists()
