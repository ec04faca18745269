"""Build gensim, which word2vec needs, for the Python that runs this. It takes a C++ compiler and about a minute.

gensim has no wheel for Python 3.14, and the C files in its source release do not compile there. Without them, its own
build has Cython write them anew. This build has no Levenshtein search.
"""

import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

VERSION = "4.4.0"


def pip(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments], check=True)


def install(scratch: Path) -> None:
    pip("download", "--no-deps", "--no-binary", "gensim", "--dest", scratch, f"gensim=={VERSION}")
    source = scratch / f"gensim-{VERSION}"
    shutil.unpack_archive(f"{source}.tar.gz", scratch)
    for generated in [*source.rglob("*.c"), *source.rglob("*.cpp")]:
        generated.unlink()
    # The release lacks the source of its Levenshtein search, which gensim imports and word2vec never calls.
    (source / "gensim/similarities/fastss.pyx").write_text("FastSS = editdist = None\n")
    (source / "setup.cfg").write_text("[build_ext]\nparallel = 4\n")
    pip("install", source)


if not find_spec("gensim"):
    with TemporaryDirectory() as name:
        install(Path(name))
