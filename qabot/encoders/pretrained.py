"""A published sentence encoder, with its own pooling."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from qabot.config import Config
from qabot.encoders.base import TokenEncoder, Vocabulary, real_tokens
from qabot.errors import QabotError

WAYS_OUT = "Name a local copy with `--pretrained FOLDER`, or train without one: `--model maxpool`."


class Pretrained(TokenEncoder):
    mixed_precision = True

    def __init__(self, config: Config, vocabulary: Vocabulary) -> None:
        super().__init__(config, vocabulary)
        self.model = load_published(config)[0]
        prefixed = config.query_prefix or config.document_prefix
        if prefixed and not all(getattr(module, "include_prompt", True) for module in self.model):
            raise QabotError(f"{config.pretrained} leaves its prefixes out of pooling, which qabot cannot do.")
        transformer = self.model[0].auto_model
        # The token table is much of the weights, and little of it is in any batch: it is frozen, in half precision.
        transformer.get_input_embeddings().requires_grad_(False).half().register_forward_hook(_as_float)
        for module in transformer.modules():
            if isinstance(module, nn.Dropout):
                module.p = config.dropout
        self.state_size, self.attention = transformer.config.hidden_size, transformer.config._attn_implementation

    def encode(self, tokens: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        # In bfloat16, a CPU takes ten times as long over the fused attention's gradient as over the plain one's.
        plain = tokens.is_cpu and torch.is_autocast_enabled("cpu") and torch.is_grad_enabled()
        self.model[0].auto_model.config._attn_implementation = "eager" if plain else self.attention
        features = self.model({"input_ids": tokens, "attention_mask": real_tokens(tokens, lengths).long()})
        return features["sentence_embedding"], features["token_embeddings"]


def load_published(config: Config) -> tuple[Any, str | None]:
    """The sentence-transformers model, and its revision. No code is fetched: neither the model's, nor a kernel."""
    import transformers
    from huggingface_hub import try_to_load_from_cache
    from sentence_transformers import SentenceTransformer

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    name, on_disk = config.pretrained, Path(config.pretrained).is_dir()
    for local_only in (True, False):  # a model that is already here needs no network
        try:
            model: Any = SentenceTransformer(
                name,
                device="cpu",
                revision=None if on_disk else config.revision,
                local_files_only=local_only,
                model_kwargs={"use_kernels": False, "dtype": torch.float32},
            ).float()
            break
        except Exception as error:  # the hub, its HTTP client and transformers each have errors of their own
            reason = str(error).strip().partition("\n")[0]
    else:
        raise QabotError(f"The pretrained model {name} cannot be loaded: {reason} {WAYS_OUT}")
    if not hasattr(model[0], "auto_model"):
        raise QabotError(f"{name} is a {type(model[0]).__name__} model, which is not supported: name a transformer.")
    if on_disk:
        return model, config.revision
    found = try_to_load_from_cache(model[0].auto_model.config.name_or_path, "config.json", revision=config.revision)
    return model, Path(found).parent.name if isinstance(found, str) else config.revision  # a snapshot's commit


def _as_float(table: nn.Module, ids: Any, vectors: Tensor) -> Tensor:
    return vectors.float()
