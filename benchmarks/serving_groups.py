"""How good the Unanswered view's groups are, and what answering the ten largest gains. It works on a copy."""

import argparse
import os
import shutil
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.serving_load import Server, serve
from qabot.data.files import read_rows

LARGEST, LOGGED = 10, 10_000


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.serving_groups", description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("logged", type=Path, help="questions to ask, with answers that the run may lack")
    parser.add_argument("later", type=Path, help="others like them, on which the gain is measured")
    parser.add_argument("--many", type=Path, help=f"{LOGGED:,} questions, to time the grouping")
    options = parser.parse_args()
    logged, later = ({row.question: row.answer for row in read_rows(path)} for path in (options.logged, options.later))
    later = {question: answer for question, answer in later.items() if question not in logged}

    with tempfile.TemporaryDirectory() as os.environ["QABOT_HOME"]:
        run = shutil.copytree(options.run, Path(os.environ["QABOT_HOME"], "run"))
        with serve(run, "--log") as server:
            server.load([*logged], 16)
            groups = server.call(f"/api/unanswered?count={LARGEST}")["groups"]
            print("before:", _figures(server, later))
            for group in groups:  # the owner gives each the answer that most of it needs, and unticks nothing
                questions = [each["question"] for each in group["questions"]]
                ((answer, right),) = Counter(logged[question] for question in questions).most_common(1)
                print(f"{right:3} of {len(questions):3}  {answer[:60]}")
                server.call("/api/corrections", {"questions": questions, "answer": answer})
            print("after: ", _figures(server, later))
            if options.many:
                for row in read_rows(options.many)[:LOGGED]:
                    server.call("/v1/feedback", {"question": row.question})
                while server.call("/api/unanswered")["pending"]:  # the log encodes questions as they come
                    time.sleep(10)
                start, found = time.perf_counter(), server.call("/api/unanswered")
                print(f"{found['total_times']:,} questions grouped in {time.perf_counter() - start:.1f} s")


def _figures(server: Server, truth: dict[str, str]) -> str:
    replies = [server.call("/api/ask", {"question": question, "top_k": 1})["reply"] for question in truth]
    right = [reply["results"][0]["answer"] == truth[reply["question"]] for reply in replies if reply["answered"]]
    return f"served {sum(right) / len(truth):.1%} of {len(truth):,} questions, precision {sum(right) / len(right):.1%}"


if __name__ == "__main__":
    main()
