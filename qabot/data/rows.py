"""What a reader of users' files takes and returns."""

from msgspec import Struct, structs


class Layout(Struct, frozen=True):
    """What the user said about a file. Whatever is None is worked out from the file.

    A column is given by its name or by its position, from "1".
    """

    question_column: str | tuple[str, ...] | None = None
    answer_column: str | None = None
    encoding: str | None = None

    @property
    def question_columns(self) -> list[str]:
        names = (self.question_column,) if isinstance(self.question_column, str) else self.question_column or ()
        return [name for name in names if name]

    @property
    def columns(self) -> list[str]:
        return self.question_columns + ([self.answer_column] if self.answer_column else [])

    @property
    def by_position(self) -> bool:
        """Whether columns are given, and all by their positions."""
        return bool(self.columns) and all(map(str.isdigit, self.columns))

    def inheriting(self, earlier: "Layout") -> "Layout":
        """For a later file of a run: the columns that were named for its first one, unless this names others."""
        return self.over(structs.replace(earlier, encoding=None))

    def over(self, other: "Layout") -> "Layout":
        """This layout, with `other` filling in what it leaves open."""
        pairs = zip(structs.astuple(self), structs.astuple(other), strict=True)
        return Layout(*(theirs if ours is None else ours for ours, theirs in pairs))


class Row(Struct, gc=False):
    """One answer, as the user wrote it, with the question that leads to it."""

    question: str  # empty for an answer with no question
    answer: str
    fields: dict[str, str] = {}  # the row's other non-empty cells, by column name
    right: bool = True  # False for a row labelled 0: a candidate, never a right answer
    split: str | None = None  # "train", "valid" or "test" where the source fixes it, as a BEIR folder may
    id: str = ""  # the answer's id, where the source names its answers
    grade: int = 1  # how relevant a right answer is, where the source grades that
