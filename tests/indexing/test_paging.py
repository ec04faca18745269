import mmap
import shutil
import sys

import numpy as np
import pytest
import safetensors.numpy

import qabot
from qabot import paging
from qabot.arrays import read_arrays


def test_an_index_that_stays_on_disk_is_the_same_index(sample_rows, table, run, tmp_path, monkeypatch):
    edited = table([(question, answer + " Really." * (len(answer) % 3 == 0)) for question, answer in sample_rows])
    found = []
    for folder in (shutil.copytree(run, tmp_path / "held"), run):
        qabot.index(edited, folder, yes=True)
        bot = qabot.load(folder)
        found.append(([file.name for file in bot.run.index.files], bot.ask("can I cancel it")))
        for name in ("paging.LARGE", "indexing.index.MAP_FROM"):
            monkeypatch.setattr(f"qabot.{name}", 64)
        monkeypatch.setattr("qabot.paging.CHUNK", 1000)
        monkeypatch.setattr("qabot.indexing.quantized.BLOCK", 7)
    assert found[0] == found[1]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere it is held in memory")
def test_a_released_array_keeps_what_was_written(monkeypatch):
    monkeypatch.setattr(paging, "LARGE", 64)
    array = paging.empty((5000, 3), np.dtype(np.int32))
    array[:] = 7
    paging.release(array)
    assert isinstance(array.base.base.obj, mmap.mmap)
    assert (array == 7).all()


def test_the_library_reads_the_files_of_an_index(bot):
    paths = [*bot.folder.glob("index-*/*.safetensors")]
    assert len(paths) > 3
    for path in paths:
        np.testing.assert_equal(safetensors.numpy.load_file(path), read_arrays(path))
        assert all(array.flags.aligned for array in read_arrays(path).values())
