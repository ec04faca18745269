import runpy

from qabot.kernels import kernel


def test_a_kernel_runs_where_no_cache_can_be_written(tmp_path, monkeypatch):
    (tmp_path / "__pycache__").touch()  # a file in the way stops root too, unlike a folder's permissions
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "__pycache__"))
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    (tmp_path / "sums.py").write_text("def add(a, b):\n    return a + b\n")
    add = kernel(runpy.run_path(str(tmp_path / "sums.py"))["add"])
    assert add(2, 3) == 5
    assert add.stats.cache_path is None
