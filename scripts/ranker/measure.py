"""Measure the figures of docs/faq-results.md.

Usage: python scripts/ranker/measure.py SUITE WORK [PUBLISHED_MODEL ...]

SUITE and WORK are as for fit.py. Each set is scored with general weights that were fitted without it, beside the
baselines. Given published models, it compares those instead, untuned and with the shipped weights.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from baselines import baselines
from fit import gather, general_weights
from suite import MODELS, FaqSet, Guesses, folders

from qabot.config import THRESHOLD
from qabot.data.dataset import keys_of
from qabot.ranking.fitting import fit_ranker
from qabot.ranking.ranker import Ranker
from qabot.ranking.scope import Scope


def guesses(faq: FaqSet, ranker: Ranker) -> Guesses:
    rankings = list(ranker.rank(Scope(faq.run.index), faq.run.encoder, [case.question for case in faq.cases]))
    return Guesses.of(faq.cases, [each.answers[0] for each in rankings], [each.confidences[0] for each in rankings])


def refitted(faq: FaqSet, weights: dict[str, float]) -> Ranker:
    """What training would have given, had these been the general weights."""
    run, held_out = faq.run, faq.run.held_out()
    scope = Scope(run.index).hiding(np.array(keys_of(held_out.valid + held_out.test), np.int64))
    return fit_ranker(scope, run.encoder, held_out.valid, Ranker(weights, run.record.ranker.background))


def show(system: str, sets: list[Guesses], has_confidence: bool = True) -> None:
    figures = np.array([each.figures(THRESHOLD) for each in sets])
    cells = [f"{accuracy:.1f} / {ap:.1f}" for accuracy, ap in [*figures[:, :2], figures[:, :2].mean(axis=0)]]
    cells += [f"{mean:.1f}" if has_confidence else "" for mean in figures[:, 2:].mean(axis=0)]
    print("|", " | ".join([system, *cells]), "|", flush=True)


def show_confidence(sets: list[Guesses]) -> None:
    right, confidences = (
        np.concatenate([each.right for each in sets]),
        np.concatenate([each.confidences for each in sets]),
    )
    for level in (0.3, 0.5, 0.7, 0.9):
        near = np.abs(confidences - level) < 0.05
        served, precision = np.mean([each.figures(level)[2:] for each in sets], axis=0)
        print(f"  near {level}, {right[near].mean():.1%} are right; from there, {served=:.1f} and {precision=:.1f}")


def measure_suite(suite: Path, work: Path) -> None:
    for model in MODELS.values():
        real, examples = gather(suite, work, model)
        sets = [guesses(faq, refitted(faq, general_weights(examples, left_out=faq.source))) for faq in real]
        show(f"qabot, {model}", sets)
        show_confidence(sets)
    others = defaultdict(list)
    for faq in real:
        for name, scores in baselines(faq):
            others[name].append(Guesses.of(faq.cases, scores.argmax(axis=1).tolist(), scores.max(axis=1)))
    for name, sets in others.items():
        show(name, sets, has_confidence=False)


def compare_models(suite: Path, work: Path, names: list[str]) -> None:
    for name in names:
        place = work / Path(name).name
        sets = [FaqSet.train(folder, place / folder.name, pretrained=name, epochs=0) for folder in folders(suite)]
        show(name, [guesses(faq, faq.run.record.ranker) for faq in sets])


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    suite, work, names = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]
    print("| system |", *(f"{folder.name} |" for folder in folders(suite)), "mean | served | precision |")
    if names:
        compare_models(suite, work, names)
    else:
        measure_suite(suite, work)
