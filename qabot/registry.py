"""Finding a model or a loss by name: a built-in one, or the user's own."""

import pkgutil
from collections.abc import Mapping
from typing import Any

from qabot.errors import QabotError


def resolve(kind: str, name: str, built_in: Mapping[str, Any]) -> Any:
    """`name` is a key of `built_in`, or a `module:name` to import, as its values may be."""
    if name not in built_in and ":" not in name:
        raise QabotError(f"No {kind} {name!r}: choose one of {', '.join(built_in)}, or name yours as module:name.")
    try:
        found = built_in.get(name, name)
        return pkgutil.resolve_name(found) if isinstance(found, str) else found
    except (ImportError, AttributeError, ValueError) as error:
        raise QabotError(f"Cannot import the {kind} {name!r}: {error}. Is its folder on PYTHONPATH?") from None
