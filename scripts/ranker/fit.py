"""Make the ranker's general weights, qabot/ranking/weights.json.

Usage: python scripts/ranker/fit.py SUITE WORK

SUITE holds the FAQ sets of docs/faq-results.md. WORK keeps their runs, so that they are trained only once.
"""

import json
import random
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from suite import MODELS, OWN_SETS, Case, FaqSet, folders
from variations import in_a_story, misspelled, shortened, signed, unfinished

from qabot.data.dataset import Entry, EntryRow
from qabot.indexing.index import Index
from qabot.ranking.features import LEADS, NAMES
from qabot.ranking.ranker import GENERAL_WEIGHTS
from qabot.ranking.scope import Scope
from qabot.ranking.search import search
from qabot.ranking.softmax import Example, fit_softmax

SAMPLE = 60  # of a set's questions, for each kind of variation
OWN_SHARE = 0.4  # what a model-written set weighs beside a real one
SHRINKAGE = 2e-4  # toward zero, of weights that the data says little about
LEAST_TWIN = 1.5  # set by hand: these sets have too few twins that the other features confuse
# On the suite these cost time and add nothing.
OWN_DATA_ONLY = "answer_meaning", "answer_tokens", "answer_wording", *LEADS


def episodes(faq: FaqSet) -> Iterator[tuple[float, Scope, list[Case]]]:
    """What a set can teach, each part with its weight: its questions as they are, and as they might have been."""
    index, cases, rng = faq.run.index, faq.cases, random.Random(0)
    whole = Scope(index)

    def some(pool: Sequence, count: int = SAMPLE) -> list:
        return rng.sample(pool, min(count, len(pool)))

    yield 1.0, whole, cases
    for weight, vary in ((0.05, misspelled), (0.08, signed), (0.05, in_a_story)):
        yield weight, whole, [Case(vary(question, rng), right) for question, right in some(cases)]
    stored = [Case(row.question, frozenset([n])) for n, entry in enumerate(index.entries) for row in entry.questions]
    yield 0.08, whole, [Case(rng.choice([shortened, signed, misspelled])(q, rng), right) for q, right in some(stored)]
    fragments = sorted({unfinished(question, rng) for question, _ in some(stored)} - {""})
    yield 0.04 * min(len(fragments) / 30, 1), whole, [Case(fragment, frozenset()) for fragment in fragments]

    for size in (2, 2, 4, 4, 8, 8, 16, 16):  # a FAQ that has only begun
        kept = frozenset(some(sorted({answer for case in cases for answer in case.right}), size))
        inside, outside = ([case for case in cases if bool(case.right & kept) == side] for side in (True, False))
        asked = [Case(question, right & kept) for question, right in some(inside, 7) + some(outside, 3)]
        yield 0.02, Scope(index, np.isin(np.arange(len(index)), [*kept])), asked
    if all(entry.questions and " " in entry.answer for entry in index.entries):  # answers that can do without questions
        for _ in range(2):
            bare = np.array([rng.random() < 0.5 for _ in range(len(index))])
            yield 0.15, Scope(index, questions=~bare[index.questions.answers]), cases
        taught = {min(case.right): case for case in some(cases, len(index) // 2) if case.right}  # as an owner would
        entries = [
            Entry(entry.answer, [*entry.rows, EntryRow(taught[n].question)], entry.id) if n in taught else entry
            for n, entry in enumerate(index.entries)
        ]
        asked = [case for case in cases if case not in taught.values()]
        yield 0.3, Scope(Index.build(entries, faq.run.encoder, index)), asked


def examples_of(faq: FaqSet, share: float) -> list[Example]:
    examples, run = [], faq.run
    for weight, scope, cases in episodes(faq):
        searches = search(scope, run.encoder, run.record.ranker.background, [case.question for case in cases])
        for case, found in zip(cases, searches, strict=True):
            examples.append(Example.of(found, case.right, share * weight / len(cases)))
    return examples


def gather(suite: Path, work: Path, model: str) -> tuple[list[FaqSet], dict[str, list[Example]]]:
    """The suite's sets, and the examples from each source. Every source of the suite weighs the same."""
    real, own = (
        [FaqSet.train(folder, work / model / folder.name, model=model) for folder in folders(parent)]
        for parent in (suite, OWN_SETS)
    )
    sets, examples = Counter(faq.source for faq in real), {}
    for faq in real + own:
        share = 1 / sets[faq.source] if faq.source in sets else OWN_SHARE
        examples.setdefault(faq.source, []).extend(examples_of(faq, share))
    return real, examples


def general_weights(examples: dict[str, list[Example]], left_out: str | None = None) -> dict[str, float]:
    used = [example for source, some in examples.items() if source != left_out for example in some]
    firmness = SHRINKAGE * sum(example.weight for example in used)
    weights = fit_softmax(used, np.zeros(len(NAMES)), firmness, [name not in OWN_DATA_ONLY for name in NAMES], rounds=4)
    weights[NAMES.index("twin")] = max(weights[NAMES.index("twin")], LEAST_TWIN)
    return dict(zip(NAMES, weights.round(2).tolist(), strict=True))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    suite, work = map(Path, sys.argv[1:])
    weights = {kind: general_weights(gather(suite, work, model)[1]) for kind, model in MODELS.items()}
    GENERAL_WEIGHTS.write_text(json.dumps(weights, indent=2) + "\n")
