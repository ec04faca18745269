"""How these runs were written. It runs under the release that wrote format 1 (commit cceac77), and no other."""

import csv
import json
import shutil
import tempfile
from pathlib import Path

import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Pooling, Transformer
from transformers import BertConfig, BertModel, BertTokenizer

import qabot
from qabot.text.words import words

HERE = Path(__file__).parent
TOPICS = ["parking", "refunds", "delivery", "invoices", "passwords", "vouchers", "repairs", "pets", "lockers", "tours"]
FORMS = ["How does {} work?", "Who handles {}?", "Is there help with {} at -5 degrees?", "Où sont les {} ?"]
TINY = {"hidden_size": 4, "vector_size": 6, "token_size": 5, "buckets": 8, "epochs": 2, "answer_tokens": 24}

rows = [
    (form.format(topic), f"Ask at desk {n} about <b>{topic}</b>.", f"faq-{n}", "fr" if "Où" in form else "en")
    for n, topic in enumerate(TOPICS)
    for form in FORMS
]
rows += [("", " ".join(f"Rule {n} is about {topic}." for n, topic in enumerate(TOPICS)), "rules", "en")]
with (HERE / "faq.csv").open("w", newline="", encoding="utf-8") as file:
    csv.writer(file, lineterminator="\n").writerows([("question", "answer", "id", "lang"), *rows])

work = Path(tempfile.mkdtemp(prefix="fixtures-"))
found = {word for row in rows for word in words(" ".join(row[:2]))} | {"query", "passage", ":"}
vocabulary = {word: id for id, word in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(found)])}
BertTokenizer(vocab=vocabulary).save_pretrained(work / "bert")
torch.manual_seed(0)
sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
BertModel(BertConfig(vocab_size=len(vocabulary), max_position_embeddings=32, **sizes)).save_pretrained(work / "bert")
modules = [Transformer(str(work / "bert"), max_seq_length=32), Pooling(8, "mean")]
SentenceTransformer(modules=modules, prompts={"query": "query: ", "document": "passage: "}).save(str(work / "toy"))

RUNS = {
    "bilstm": {"model": "maxpool", **TINY, "token_reach": 1},
    "separate-towers": {"model": "last", **TINY, "separate_towers": True},
    "combined": {"model": "mean", **TINY, "combine": [{"model": "bag", **TINY}]},
    "pretrained": {"pretrained": str(work / "toy"), "token_size": 8},
}
texts, vectors = ["Who handles parking?", "Ask about pets and zebras."], {}
for name, settings in RUNS.items():
    bot = qabot.train(shutil.copy(HERE / "faq.csv", work), out=HERE / name, **settings)
    (HERE / name / ".lock").unlink(missing_ok=True)
    vectors[name] = {"query": bot.encode_query(texts).tolist(), "document": bot.encode_document(texts).tolist()}
(HERE / "vectors.json").write_text(json.dumps({"texts": texts, "runs": vectors}) + "\n")
