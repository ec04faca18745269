"""Which test questions an edit of the index would turn from right to wrong."""

from collections import defaultdict
from collections.abc import Sequence

from qabot.data.rows import Row
from qabot.indexing.changes import Edit
from qabot.ranking.reply import Reply
from qabot.runs.run import Run
from qabot.text.display import brief
from qabot.text.no_answer import is_no_answer


def regressions(old: Run, new: Run, edit: Edit, tests: Sequence[Row]) -> list[str]:
    """A line for each. An answer whose text the edit changes stays the same answer, under either text."""
    versions = defaultdict(set)
    for change in edit.changes:
        if (before := change.before) and (after := change.after):
            versions[before.answer].add(after.answer)
            versions[after.answer].add(before.answer)
    expected: dict[str, set[str]] = {}
    for row in (row for row in tests if row.question and row.right):
        answers = expected.setdefault(row.question, set())
        answers |= set() if is_no_answer(row.answer) else {row.answer, *versions[row.answer]}

    lines = []
    for was, now in zip(old.replies([*expected], 1), new.replies([*expected], 1), strict=True):
        right = expected[was.question]
        # A right answer that fell short of the threshold has also turned wrong, if a wrong one is now given.
        ranked_right = now.answered and any(result.answer in right for result in was.results)
        if (_is_right(was, right) or ranked_right) and not _is_right(now, right):
            lines.append(f"{brief(was.question, 60)!r}: {_brief(was)} -> {_brief(now)}")
    return lines


def _is_right(reply: Reply, right: set[str]) -> bool:
    return reply.results[0].answer in right if reply.answered else not right


def _brief(reply: Reply) -> str:
    return repr(brief(reply.results[0].answer, 40)) if reply.answered else "no answer"
