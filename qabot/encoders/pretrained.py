"""A pretrained sentence encoder, with its own tokenizer, pooling and prefixes. Needs the `pretrained` extra."""

import re
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any, ClassVar

from torch import Tensor, nn

from qabot.config import Config
from qabot.data.dataset import Entry
from qabot.encoders.base import TokenEncoder, Vocabulary, real_tokens
from qabot.errors import QabotError
from qabot.text.tokenizer import SubwordTokenizer
from qabot.text.words import words

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_ENGLISH_WORDS = frozenset(  # common in English, and in no other language
    "the and what how you your with can does this that why when where who which have from it not".split()  # noqa: SIM905
)


class Pretrained(TokenEncoder):
    mixed_precision = True
    defaults: ClassVar[dict[str, Any]] = {
        "lr": 1e-4,
        "embedding_lr": 0.01,
        "dropout": 0.0,
        "epochs": 2,
        "batch_size": 64,
        "answer_tokens": 256,
        "token_size": 384,
    }

    def __init__(self, config: Config, vocabulary: Vocabulary) -> None:
        super().__init__(config, vocabulary)
        self.model = _load(config.pretrained)
        transformer = self.model[0].auto_model
        transformer.get_input_embeddings().requires_grad_(False)  # most of the weights, and few of them in any batch
        for module in transformer.modules():
            if isinstance(module, nn.Dropout):
                module.p = config.dropout
        self.state_size = transformer.config.hidden_size

    def encode(self, tokens: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        features = self.model({"input_ids": tokens, "attention_mask": real_tokens(tokens, lengths).long()})
        return features["sentence_embedding"], features["token_embeddings"]


def choose_pretrained(entries: Sequence[Entry]) -> str:
    """The small English model if nearly all entries are in English, else the multilingual one."""
    sample = entries[:: 1 + len(entries) // 1000]
    texts = (" ".join([entry.answer, *(wording.question for wording in entry.wordings[:5])]) for entry in sample)
    english = sum(not _ENGLISH_WORDS.isdisjoint(words(text)) for text in texts)
    return ENGLISH if english >= 0.85 * len(sample) else MULTILINGUAL


def pretrained_tokenizer(config: Config) -> SubwordTokenizer:
    model = _load(config.pretrained)
    document = next(filter(None, map(model.prompts.get, ("document", "passage", "corpus"))), "")
    fallback = model.prompts.get(model.default_prompt_name) or ""
    query, document = model.prompts.get("query") or fallback, document or fallback
    if not (query or document) and re.search(r"\be5-(small|base|large)", config.pretrained):
        query, document = "query: ", "passage: "  # the E5 models state theirs on their model cards alone
    if (query or document) and not all(getattr(module, "include_prompt", True) for module in model):
        raise QabotError(f"{config.pretrained} leaves its prefixes out of pooling, which qabot cannot do.")
    longest = model.max_seq_length
    return SubwordTokenizer(
        model.tokenizer.backend_tokenizer.to_str(),
        {"query": query, "document": document},
        {"query": min(config.question_tokens, longest), "document": min(config.answer_tokens, longest)},
    )


def _load(name: str) -> Any:
    if not find_spec("sentence_transformers"):
        raise QabotError(
            "The `pretrained` extra is not installed: run `pip install '.[pretrained]'` in qabot's folder."
        )
    import transformers
    from sentence_transformers import SentenceTransformer

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    for local_only in (True, False):  # a model that is already here needs no network
        try:
            return SentenceTransformer(
                name, device="cpu", local_files_only=local_only, model_kwargs={"use_kernels": False}
            ).float()
        except Exception as error:  # the hub, its HTTP client and transformers each have errors of their own
            reason = str(error).strip().partition("\n")[0]
    raise QabotError(f"The pretrained model {name} cannot be loaded: {reason}")
