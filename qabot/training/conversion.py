"""From a published sentence encoder to a model that runs without torch, and suits any data."""

from pathlib import Path

import torch
from msgspec.structs import replace

from qabot.config import Config
from qabot.encoders import Vocabulary
from qabot.encoders.pretrained import load_published
from qabot.encoders.tower import Model as Network
from qabot.inference.manifest import Manifest, graph_names
from qabot.inference.model import Model
from qabot.text.tokenizer import Role, SubwordTokenizer
from qabot.training.export import export, torch_forward


def convert(config: Config, folder: Path) -> Manifest:
    """The result has the model's own prefixes and length limit. A run's copy of it gets the run's."""
    published, revision = load_published(config)
    config = replace(config, revision=revision, separate_towers=False)
    fallback = published.prompts.get(published.default_prompt_name) or ""
    document = next(filter(None, map(published.prompts.get, ("document", "passage", "corpus"))), fallback)
    prefixes: dict[Role, str] = {"query": published.prompts.get("query") or fallback, "document": document}
    config = replace(config, query_prefix=prefixes["query"], document_prefix=document)
    longest = published.max_seq_length
    tokenizer = SubwordTokenizer(
        published.tokenizer.backend_tokenizer.to_str(), prefixes, {"query": longest, "document": longest}
    )
    del published

    torch.manual_seed(0)
    network = Network(config, Vocabulary(torch.zeros(tokenizer.size, 0), torch.ones(tokenizer.size)))
    folder.mkdir(parents=True)
    checked = replace(tokenizer, limits=dict.fromkeys(tokenizer.limits, min(longest, 512)))  # some read 8,192 tokens
    export(network, checked, {role: folder / name for role, name in graph_names(config).items()})
    model = Model.new(config, tokenizer, torch_forward(network), folder, config.pretrained)
    model.save(folder)
    return model.manifest
