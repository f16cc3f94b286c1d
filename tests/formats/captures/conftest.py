import pytest

from radiopose.formats.captures import read_capture


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Write these pieces to a file with no extension, and read it."""
    path = tmp_path_factory.mktemp("captures") / "take"

    def read(*pieces, **options):
        path.write_bytes(b"".join(pieces))
        return read_capture(path, **options)

    return read
