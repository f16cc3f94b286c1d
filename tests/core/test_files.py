import pytest

from radiopose import RadioposeError
from radiopose.core.files import atomic_file, atomic_folder, read_text


def test_an_interrupted_write_leaves_the_old_file_and_no_draft(tmp_path):
    (path := tmp_path / "poses.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_file(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [(each, each.read_text()) for each in tmp_path.iterdir()] == [(path, "old")]


def test_an_interrupted_folder_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), atomic_folder(tmp_path / "model") as draft:
        (draft / "half").touch()
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_a_folder_that_holds_something_is_refused(tmp_path):
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(RadioposeError, match="already holds"), atomic_folder(tmp_path):
        pass


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_reads_alike_with_or_without_a_mark(tmp_path, encoding):
    (tmp_path / "site.toml").write_text("Küche", encoding)
    assert read_text(tmp_path / "site.toml", 100) == "Küche"
    with pytest.raises(RadioposeError, match="over the limit"):
        read_text(tmp_path / "site.toml", 3)
