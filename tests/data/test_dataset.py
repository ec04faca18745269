import gzip
import pickle
import sys
from hashlib import sha256

import pytest
from hypothesis import given
from hypothesis import strategies as st

import qabot
from qabot.data.cache import cached
from qabot.data.dataset import from_rows
from qabot.data.insuranceqa import read_insuranceqa
from qabot.data.rows import Row
from qabot.text.copies import question_key


@given(
    st.lists(st.tuples(st.integers(0, 80), st.sampled_from(["q{}", "Q{}?", " q{} !"]), st.integers(0, 9)), min_size=60)
)
def test_copies_of_a_question_stay_on_one_side_and_every_row_is_stored(rows):
    dataset = from_rows([Row(spelling.format(question), f"a{answer}") for question, spelling, answer in rows])
    keys = [question_key(question.text) for question in dataset.train + dataset.valid + dataset.test]
    assert len(keys) == len(set(keys)) == len({question for question, _, _ in rows})
    assert sum(len(entry.questions) for entry in dataset.entries) == len(rows)


def test_the_order_of_rows_does_not_move_a_question():
    rows = [Row(f"q{number}", f"a{number}") for number in range(100)]
    tests = [[question.text for question in from_rows(order).test] for order in (rows, rows[::-1])]
    assert len(tests[0]) == 10
    assert tests[0] == tests[1]


def test_a_row_labelled_0_is_only_a_candidate():
    dataset = from_rows([Row("q", "right"), Row("q", "wrong", right=False), Row("q", "also right")])
    assert [len(entry.questions) for entry in dataset.entries] == [1, 0, 1]
    assert dataset.train[0].answers == [0, 2]


def test_a_fixed_split_takes_its_questions_out_of_training():
    dataset = from_rows([Row("one", "a"), Row("two", "b"), Row("One?", "a", split="valid")])
    assert [[question.text for question in split] for split in (dataset.train, dataset.valid)] == [["two"], ["One?"]]


def test_insuranceqa_merges_identical_answers_and_never_trains_on_a_test_question(tmp_path):
    (tmp_path / "V2").mkdir()
    (tmp_path / "V2/vocabulary").write_text("idx_1\tno\u00a0break\nidx_2\ttwo\nidx_3\tthree\n", encoding="utf-8")
    files = {"label2answer.raw": "1\tidx_1 idx_2\n2\tidx_3\n3\tidx_1 idx_2\n"}
    splits = {
        "train": "d\tidx_2\t1\t1 2\nd\tidx_3\t2\t2\n",
        "valid": "d\tidx_1\t2\t1\n",
        "test": "d\tidx_3\t3\t1 3 2\n",
    }
    files |= {f"question.anslabel.raw.{n}.pool.solr.{split}": splits[split] for split in splits for n in (100, 500)}
    for name, text in files.items():
        (tmp_path / f"V2/InsuranceQA.{name}.encoded.gz").write_bytes(gzip.compress(text.encode()))
    dataset = read_insuranceqa(tmp_path)
    assert [entry.answer for entry in dataset.entries] == ["no\u00a0break two", "three"]
    assert [question.text for question in dataset.train] == ["two"]
    assert (dataset.test[0].answers, dataset.test[0].pool("500").tolist()) == ([0], [0, 1])


def test_real_insuranceqa_has_the_published_counts(shared_data):
    dataset = read_insuranceqa(shared_data / "insuranceqa")
    counted = [sum(bool(set(each.answers) & set(each.pool(pool))) for each in dataset.test) for pool in ("100", "500")]
    assert (len(dataset.entries), len(dataset.valid), len(dataset.test), counted) == (27413, 2000, 2000, [1323, 1625])


def test_the_cache_follows_content_and_settings(home, table, tmp_path):
    first = qabot.preprocess(table([("one", "a b"), ("two", "c d")]))
    assert qabot.preprocess(table([("one", "a b"), ("two", "c d")], name="renamed.csv")) == first
    assert qabot.preprocess(tmp_path / "faq.csv", vector_size=8) != first
    assert qabot.preprocess(table([("one", "a b"), ("two", "c e")])) != first


@pytest.mark.parametrize("damage", [lambda data: data[:100], lambda data: data[:-99] + b"?" + data[-98:]])
def test_a_damaged_cache_is_rebuilt(home, table, damage):
    faq = table([("one", "a b"), ("two", "c d")])
    whole = (path := qabot.preprocess(faq)).read_bytes()
    path.write_bytes(damage(whole))
    assert qabot.preprocess(faq).read_bytes() == whole


def test_loading_a_cache_runs_no_code(tmp_path):
    class Payload:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    payload = pickle.dumps(Payload())
    (tmp_path / "cache.pkl").write_bytes(payload + sha256(payload).digest())
    assert cached(tmp_path / "cache.pkl", int, lambda: 7) == 7
    assert not (tmp_path / "ran").exists()


def test_a_copied_cache_trains_without_gensim(home, tmp_path, monkeypatch):
    qabot.preprocess("sample")
    monkeypatch.setenv("QABOT_HOME", str(home.rename(tmp_path / "elsewhere")))
    monkeypatch.setitem(sys.modules, "gensim.models", None)
    assert qabot.train("sample", "bag", epochs=1).record.trainings[0].best_epoch == 1
    with pytest.raises(qabot.QabotError, match="need gensim"):
        qabot.preprocess("sample", vector_size=8)
