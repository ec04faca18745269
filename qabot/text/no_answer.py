"""The answer by which a FAQ's owner says that some questions get none."""

NO_ANSWER = "[no answer]"


def is_no_answer(answer: str) -> bool:
    return len(answer) < 20 and answer.strip().casefold() == NO_ANSWER
