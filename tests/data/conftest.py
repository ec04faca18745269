import pytest

from qabot.data.files import read_rows
from qabot.data.rows import Layout

SAVED = {
    "plain": lambda text: text.encode(),
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "ansi": lambda text: text.replace("\n", "\r\n").rstrip().encode("cp1252"),
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="faq.csv", keep_unanswered=False, **layout):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_rows(path, Layout(**layout), keep_unanswered)

    return read


@pytest.fixture(params=SAVED)
def saved(request):
    """Turns a text into the bytes that one kind of editor saves."""
    return SAVED[request.param]
