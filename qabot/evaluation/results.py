"""What an evaluation found."""

from msgspec import Struct


class Outcome(Struct):
    """How `hybrid` did on one question."""

    question: str
    category: str  # empty when the data has no categories
    rank: int  # of the best right answer, from 1; 0 if there is none
    confidence: float  # in the answer given
    given: str
    expected: str
    answered: bool = True


class Answering(Struct):
    """How `hybrid` answers and refuses at a threshold. docs/evaluation.md defines the shares."""

    threshold: float
    unanswerable: int
    ap: float
    served: float
    precision: float
    overall: float


class Evaluation(Struct):
    protocol: str  # one sentence: the data, the split and the candidates
    questions: int  # how many have a right answer, and count
    skipped: int  # those with no right answer among their candidates
    candidates: int
    systems: dict[str, dict[str, float]]  # system -> metric -> fraction
    intervals: dict[str, tuple[float, float]]  # system -> 95% interval of accuracy@1
    ranks: dict[str, list[int]]  # system -> each question's rank of its best right answer
    outcomes: list[Outcome]
    answering: Answering
    calibrated: bool
    notes: list[str]
    unanswerable: list[Outcome] = []  # of the questions that should be refused
    with_questions: dict[str, float] = {}  # system -> the share of its top ten that have a training question

    @property
    def threshold(self) -> float:
        return self.answering.threshold
