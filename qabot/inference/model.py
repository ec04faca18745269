"""One model: the one place where texts are batched and encoded, whatever does the arithmetic."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from qabot import paging
from qabot.arrays import read_arrays
from qabot.config import Config
from qabot.inference.manifest import (
    BATCH_TOKENS,
    IDF,
    LSTM_POOLINGS,
    MANIFEST,
    TOKENIZER,
    WEIGHTS,
    Manifest,
    graph_names,
)
from qabot.inference.runtime import open_session, usable_cores
from qabot.inference.vectors import Tokens, Vectors
from qabot.ragged import by_length, offsets_of, padded, positions
from qabot.storage import atomic, read, reading, unique_name, write
from qabot.text.tokenizer import TOKENIZERS, Role, Tokenizer

BULK = 100_000  # tokens; encoding this many repays loading the LSTM kernel

# Padded ids and lengths in. Out come the vectors; with token matching, also all tokens' vectors and log weights.
Forward = Callable[[Role, np.ndarray, np.ndarray], Sequence[np.ndarray]]
# What to keep of a batch's token vectors and weights: two arrays with a row for each token.
Keep = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


class Model:
    def __init__(self, manifest: Manifest, tokenizer: Tokenizer, forward: Forward, folder: Path | None = None) -> None:
        """`folder` holds its files. One that is still training has none."""
        self.manifest, self.tokenizer, self.forward, self.folder = manifest, tokenizer, forward, folder
        self.batch_tokens, self._lstm_weights = manifest.batch_tokens, None
        self.bulk_forward = forward  # for BULK tokens or more: a faster one may round more coarsely
        if folder and manifest.lstm_pooling:
            with reading(folder / WEIGHTS):
                self._lstm_weights = read_arrays(folder / WEIGHTS)

    @classmethod
    def new(
        cls, config: Config, tokenizer: Tokenizer, forward: Forward, folder: Path | None, source: str | None
    ) -> "Model":
        """A model that has no manifest yet. `source` is the published model that it began as, if any."""
        vectors, *head = forward("query", np.ones((1, 1), np.int64), np.ones(1, np.int64))
        manifest = Manifest(
            id=unique_name("model"),
            graphs=graph_names(config),
            tokenizer=tokenizer.kind,
            prefixes=tokenizer.prefixes,
            limits=tokenizer.limits,
            vector_size=vectors.shape[1],
            token_size=head[0].shape[1] if head else 0,
            batch_tokens=BATCH_TOKENS[tokenizer.kind],
            lstm_pooling=LSTM_POOLINGS.get(config.model),
            source=source,
            revision=config.revision,
        )
        return cls(manifest, tokenizer, forward, folder)

    @classmethod
    def open(cls, folder: Path) -> "Model":
        manifest = read(folder / MANIFEST, Manifest)
        for name in manifest.files:
            with reading(folder / name):
                (folder / name).stat()
        return cls(manifest, open_tokenizer(folder, manifest), onnx_forward(folder, manifest.graphs), folder)

    def save(self, folder: Path) -> None:
        """The manifest comes last, so a folder that has one is whole."""
        assert self.folder
        for name in {*self.manifest.graphs.values(), WEIGHTS, IDF}:
            if (self.folder / name).exists() and self.folder != folder:
                with atomic(folder / name) as scratch:
                    shutil.copyfile(self.folder / name, scratch)
        with atomic(folder / TOKENIZER) as scratch:
            scratch.write_text(self.tokenizer.definition, encoding="utf-8")
        files = tuple(name for name in (*sorted({*self.manifest.graphs.values()}), IDF) if (folder / name).exists())
        write(folder / MANIFEST, replace(self.manifest, files=files))

    def encode(self, texts: Sequence[str], role: Role, keep: Keep | None) -> Vectors:
        """Encode plain texts in batches of similar length, and return them in the order given."""
        ids, lengths = self.tokenizer.encode(texts, role)
        offsets, batches = offsets_of(lengths), list(self._batches(lengths, role))
        pooled, tokens = np.empty((len(texts), self.manifest.vector_size), np.float32), []
        if keep and self.manifest.token_size:
            none = keep(np.empty((0, self.manifest.token_size), np.float32), np.empty(0, np.float32))
            tokens = [paging.empty((len(ids), *like.shape[1:]), like.dtype) for like in none]

        def encode_batch(rows: np.ndarray) -> None:
            pooled[rows], *head = forward(role, padded(ids, offsets[rows], lengths[rows]), lengths[rows])
            if keep and tokens:
                at = positions(offsets, rows)[0]
                tokens[0][at], tokens[1][at] = keep(*head)
                paging.release(tokens[0])

        with ExitStack() as stack:
            forward, workers = self.bulk_forward if len(ids) >= BULK else self.forward, None
            if self._lstm_weights and len(ids) >= BULK and find_spec("numba"):
                from qabot.inference.bilstm import kernel_forward
                from qabot.kernels import serial_blas

                forward = kernel_forward(self._lstm_weights, self.manifest, role, ids, with_tokens=bool(tokens))
                stack.enter_context(serial_blas())  # each core takes batches of its own
                workers = stack.enter_context(ThreadPoolExecutor(usable_cores()))
            done = workers.map(encode_batch, batches) if workers else map(encode_batch, batches)
            if len(ids) > 9 * self.batch_tokens:
                from tqdm import tqdm

                done = iter(tqdm(done, "encoding", len(batches), leave=False, disable=None))
            list(done)
        return Vectors(pooled, (Tokens(tokens[0], tokens[1], offsets),) if tokens else ())

    def _batches(self, lengths: np.ndarray, role: Role) -> Iterator[np.ndarray]:
        """Questions are not padded: padding changes how sums round, and a reply must not depend on its batch."""
        if role == "document" or self.manifest.tokenizer == "words":
            yield from by_length(lengths, self.batch_tokens)
            return
        for length in sorted(set(lengths.tolist())):
            rows = (lengths == length).nonzero()[0]
            yield from (rows[some] for some in by_length(lengths[rows], self.batch_tokens))


def open_tokenizer(folder: Path, manifest: Manifest) -> Tokenizer:
    with reading(folder / TOKENIZER):
        definition = (folder / TOKENIZER).read_text(encoding="utf-8")
        return TOKENIZERS[manifest.tokenizer].parse(definition, manifest.prefixes, manifest.limits)


def onnx_forward(folder: Path, graphs: dict[Role, str]) -> Forward:
    sessions = {}
    for name in set(graphs.values()):
        with reading(folder / name):
            sessions[name] = open_session(folder / name)
    with reading(folder / IDF):
        log_idf = np.log(np.load(folder / IDF)) if (folder / IDF).exists() else None

    def forward(role: Role, tokens: np.ndarray, lengths: np.ndarray) -> Sequence[np.ndarray]:
        session, inputs = sessions[graphs[role]], {"tokens": tokens, "lengths": lengths}
        outputs = session.run(None, {used.name: inputs[used.name] for used in session.get_inputs()})
        if log_idf is not None and len(outputs) > 1:  # a converted graph is shared by all data, and weighs tokens alike
            outputs[2] += log_idf[tokens[np.arange(tokens.shape[1]) < lengths[:, None]]]
        return outputs

    return forward
