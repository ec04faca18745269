"""Fetch InsuranceQA and pretrained word vectors. A file appears whole and checked, or not at all."""

import hashlib
import logging
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from qabot.errors import QabotError
from qabot.storage import atomic, home

log = logging.getLogger(__name__)

INSURANCEQA_URL = "https://raw.githubusercontent.com/shuzi/insuranceQA/5c380dd086067adacc2fec3bfa920a78e57bdcf6"
_QUESTIONS = "V2/InsuranceQA.question.anslabel.raw"
INSURANCEQA = {  # name -> sha256
    "V2/vocabulary": "087ad8bd0254b57711082856b24d3526178b407d6f849798af1e34f599b2557d",
    "V2/InsuranceQA.label2answer.raw.encoded.gz": "25f63201c51e3e2e5c73ca30da114bf8c77c8f40194550148e469a430cceabd2",
    f"{_QUESTIONS}.100.pool.solr.train.encoded.gz": "7da9e607180ad5c47cb4069c7480cb4eb198ef88f59a2be62383a67ccb2a6981",
    f"{_QUESTIONS}.100.pool.solr.valid.encoded.gz": "4d594fb3aec673ab61156bacc3adbea8e189215620acd284638b0d0ce0ad55e7",
    f"{_QUESTIONS}.100.pool.solr.test.encoded.gz": "7485b38ed538bf9ce9f416efdaa9b13a699ac428dc1dc23fbcae1e57ce398d90",
    f"{_QUESTIONS}.500.pool.solr.valid.encoded.gz": "49e6fb5451fe18df85a5b0c13e44636b1d977513faa89e9534d784b40d10225a",
    f"{_QUESTIONS}.500.pool.solr.test.encoded.gz": "091734d1cfdc05f954543adfda56c24d65aaf5765705f52f09c9f7dab62bac72",
}
TERMS = (
    "InsuranceQA (github.com/shuzi/insuranceQA) is provided as is, for research use only. If you publish with it, "
    "cite Minwei Feng, Bing Xiang, Michael R. Glass, Lidan Wang and Bowen Zhou, "
    '"Applying Deep Learning to Answer Selection: A Study and An Open Task", ASRU 2015.'
)

VECTORS_URL = "https://github.com/RaRe-Technologies/gensim-data/releases/download"
VECTORS = {  # name -> md5, as gensim-data lists it
    "word2vec-google-news-300": "a5e5354d40acb95f9ec66d5977d140ef",
    "glove-wiki-gigaword-100": "40ec481866001177b8cd4cb0df92924f",
    "glove-wiki-gigaword-300": "29e9329ac2241937d55b852e8284e89b",
}


def fetch_insuranceqa(source: str | None = None) -> Path:
    """Return the local folder that holds InsuranceQA's `V2/`, after fetching any missing or damaged file.

    `source` is a folder or URL that holds `V2/`. It defaults to QABOT_INSURANCEQA, then to the authors' repository.
    """
    source = source or os.environ.get("QABOT_INSURANCEQA") or INSURANCEQA_URL
    folder = home("downloads") / "insuranceqa"
    advice = "Name a folder or URL that holds InsuranceQA's V2/ with --from, or work offline with --data sample."
    for name, checksum in INSURANCEQA.items():
        _fetch(f"{source.rstrip('/')}/{name}", folder / name, "sha256", checksum, advice)

    terms = folder / "TERMS.txt"
    if not terms.exists():
        log.warning(TERMS)
        with atomic(terms) as scratch:
            scratch.write_text(f"{TERMS}\n", encoding="utf-8")
    return folder


def fetch_vectors(name: str) -> Path:
    """Return the local copy of one of `VECTORS`, gzipped in word2vec format, after fetching it if need be."""
    if name not in VECTORS:
        raise QabotError(f"There are no word vectors named {name!r}. Choose from {', '.join(VECTORS)}.")
    path = home("downloads") / "vectors" / f"{name}.gz"
    advice = f"Put a copy at {path}, or leave out --vectors to train word vectors on your data."
    _fetch(f"{VECTORS_URL}/{name}/{name}.gz", path, "md5", VECTORS[name], advice)
    return path


def _fetch(source: str, path: Path, algorithm: str, checksum: str, advice: str) -> None:
    """Make `path` a sound copy of `source`, a file or URL. `advice` ends the message if that fails."""

    def is_sound(copy: Path) -> bool:
        with copy.open("rb") as file:
            return hashlib.file_digest(file, algorithm).hexdigest() == checksum

    try:
        if path.exists() and is_sound(path):
            return
        log.info("Fetching %s", path.name)
        if source.lower().startswith(("http://", "https://")):
            sound = _download(source, path, is_sound)
        elif sound := is_sound(local := Path(source).expanduser()):
            with atomic(path) as scratch:
                shutil.copyfile(local, scratch)
    except OSError as error:  # requests' errors included
        raise QabotError(f"Could not fetch {source}: {error.strerror or error}\n{advice}") from error
    if not sound:
        raise QabotError(f"{source} has the wrong checksum: it is damaged, or another file.\n{advice}")


def _download(url: str, path: Path, is_sound: Callable[[Path], bool]) -> bool:
    """Fetch into a partial file, which outlives a failure so that the next command can go on from there."""
    from filelock import FileLock

    from qabot.data.transfer import complete

    partial = path.with_name(f"{path.name}.partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(home("downloads") / ".lock"):
        if path.exists() and is_sound(path):  # another command has just fetched it
            return True
        for _ in range(2 if partial.exists() else 1):  # what an earlier command left may be what is damaged
            complete(url, partial)
            if is_sound(partial):
                partial.replace(path)
                return True
            partial.unlink()
    return False
