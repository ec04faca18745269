"""A Rasa project: each intent's examples, joined to the responses that the bot gives to it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any

from qabot.data.files.columns import Record
from qabot.data.files.objects import as_text
from qabot.data.files.table import Table, with_variants
from qabot.errors import QabotError

ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]+\)|\{[^{}]*\}|\[\s*\{.*?\}\s*\])")
REPLIES = {"affirm", "deny", "inform"}  # Rasa's usual intents for what answers a question of the bot's

Actions = tuple[str, ...]


def is_rasa(document: Any) -> bool:
    if not isinstance(document, dict):
        return False
    responses = document.get("responses")
    utters = isinstance(responses, dict) and any(name.startswith("utter_") for name in responses)
    return utters or any(isinstance(document.get(section), list) for section in ("nlu", "rules", "stories"))


def read_rasa(documents: list[dict[str, Any]], path: Path) -> Table:
    examples: dict[str, list[str]] = defaultdict(list)
    for item in _items(documents, "nlu"):
        if "intent" in item:
            examples[as_text(item["intent"])] += _examples(item.get("examples", ""))
    responses = {
        name: _wordings(variations)
        for document in documents
        if isinstance(document.get("responses"), dict)
        for name, variations in document["responses"].items()
    }
    if not examples or not responses:
        lacking = "responses" if examples else "intents with examples"
        raise QabotError(f"{path}: found Rasa data, but no {lacking}. Name the folder of the whole project.")

    rules, openings, later = _reactions(documents)
    records: dict[str, Record] = {}
    for intent, questions in examples.items():
        namesake: set[Actions] = {(name,) for name in [f"utter_{intent}"] if name in responses}
        sources = (rules[intent], openings[intent], namesake, set() if intent in REPLIES else later[intent])
        actions = next(filter(None, map(_agreed, sources)), ())
        said = [responses[action] for action in actions if responses.get(action)]
        wordings = ["\n\n".join(each[0] for each in said), *(other for each in said for other in each[1:])]
        records[intent] = {"question": questions, **with_variants(wordings if said else []), "intent": intent}
    return Table.of(path, records, "intent")


def _agreed(reactions: set[Actions]) -> Actions:
    """The responses with which all these reactions begin. What follows them depends on the dialogue."""
    return tuple(names[0] for names in takewhile(lambda names: len(set(names)) == 1, zip(*reactions, strict=False)))


def _items(documents: list[dict[str, Any]], section: str) -> list[dict[str, Any]]:
    return [item for document in documents for item in _mappings(document.get(section))]


def _mappings(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _examples(examples: Any) -> list[str]:
    """They are a block of lines that begin with a dash, or a list of objects with a text."""
    if not isinstance(examples, list):
        examples = re.findall(r"^\s*-(.*)", as_text(examples), re.MULTILINE)
    return [ENTITY.sub(r"\1", text) for example in examples if (text := as_text(example))]


def _wordings(variations: Any) -> list[str]:
    """A response's texts, with those for every channel and every state of the dialogue first."""
    listed = variations if isinstance(variations, list) else [variations]
    each = [variation if isinstance(variation, dict) else {"text": variation} for variation in listed]
    each.sort(key=lambda variation: "condition" in variation or "channel" in variation)
    parts = ([as_text(variation.get(part)) for part in ("text", "image")] for variation in each)
    return ["\n".join(filter(None, texts)) for texts in parts if any(texts)]


def _reactions(documents: list[dict[str, Any]]) -> tuple[dict[str, set[Actions]], ...]:
    """What the bot says to each intent: by a rule, at the start of a story, and later in a dialogue."""
    rules: dict[str, set[Actions]] = defaultdict(set)
    openings: dict[str, set[Actions]] = defaultdict(set)
    later: dict[str, set[Actions]] = defaultdict(set)
    for section, first in (("rules", rules), ("stories", openings)):
        for item in _items(documents, section):
            for place, intent, actions in _turns(_mappings(item.get("steps"))):
                (later if place or "condition" in item else first)[intent].add(actions)
    return rules, openings, later


def _turns(steps: list[dict[str, Any]]) -> Iterator[tuple[int, str, Actions]]:
    """The place of each step that is the user's, its intent, and the responses up to the user's next step."""
    starts = [place for place, step in enumerate(steps) if {"intent", "or", "user"} & step.keys()]
    for start, end in zip(starts, [*starts[1:], len(steps)], strict=False):
        actions = [as_text(step["action"]) for step in steps[start:end] if "action" in step]
        for option in (_mappings(steps[start].get("or")) or [steps[start]]) if actions else ():
            yield start, as_text(option.get("intent")), tuple(each for each in actions if each.startswith("utter_"))
