"""Which field, if any, gives the answers their ids."""

from qabot.data.files.names import IDS, key
from qabot.data.rows import Row

ANSWERS_PER_ID = 1.5  # on average. Above it a field names groups of answers; below, some rows are only half edited.


def take_ids(rows: list[Row]) -> None:
    """Set each row's id from the first field that has one of the usual names, and that names answers."""
    fields = sorted(set().union(*(row.fields for row in rows if row.fields)))
    for field in (field for name in IDS for field in fields if key(field) == name):
        pairs = {(row.fields[field], row.answer) for row in rows if field in row.fields}
        category = key(field) == "tag" and len(rows) < 2 * len(pairs)  # an intent's tag would have several questions
        if len(pairs) <= (1 if category else ANSWERS_PER_ID) * len({name for name, _ in pairs}):
            for row in rows:
                row.id = row.fields.get(field, "")
            return
