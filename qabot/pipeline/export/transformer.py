"""A run's published model, with the weights that fine-tuning gave it, as a folder for sentence-transformers."""

import logging
import tempfile
from pathlib import Path

from qabot.errors import QabotError
from qabot.inference.manifest import WEIGHTS
from qabot.runs.folder import check_output
from qabot.runs.run import Run
from qabot.storage import reading

_PREFIX = "towers.0.encoder.model."

log = logging.getLogger(__name__)


def export_transformer(run: Run, folder: Path) -> Path:
    """The architecture is not in the run, so the published model is loaded again, at the run's revision."""
    models = zip(run.record.plan.config.models, run.encoder.models, strict=True)
    config, model = next(((config, model) for config, model in models if model.manifest.source), (None, None))
    if not (config and model):
        raise QabotError(
            "Only `--model pretrained` makes a sentence-transformers model. This run's is in its ONNX file."
        )
    if config.separate_towers:
        raise QabotError("A sentence-transformers model is one encoder, and this run has separate towers.")
    check_output(folder, [])
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise QabotError(f"{folder} is not an empty folder: choose another.")

    import safetensors.torch
    from sentence_transformers.sentence_transformer.modules import Normalize

    from qabot.encoders.pretrained import load_published

    published, manifest = load_published(config)[0], model.manifest
    if (path := run.folder / manifest.id / WEIGHTS).exists():  # an untuned run has none
        with reading(path):
            weights = safetensors.torch.load_file(path)
            published.load_state_dict({n.removeprefix(_PREFIX): w for n, w in weights.items() if n.startswith(_PREFIX)})
    if not isinstance(published[-1], Normalize):
        published.append(Normalize())
    published.prompts, published.default_prompt_name = {**manifest.prefixes}, None
    published.similarity_fn_name, published.max_seq_length = "cosine", manifest.limits["document"]
    published[0].query_length, published[0].document_length = manifest.limits["query"], manifest.limits["document"]

    trial = ["Is this the model that the run began with?"]
    ours = model.encode(trial, "query", keep=None).pooled
    if (theirs := published.encode_query(trial)).shape != ours.shape or abs(theirs - ours).max() > 2e-3:
        raise QabotError(f"{config.pretrained} has changed since the run was made, and gives other vectors.")
    folder.absolute().parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.absolute().parent) as scratch:  # a failure leaves no half of a model
        published.save(scratch, create_model_card=False)
        folder.mkdir(exist_ok=True)
        for written in Path(scratch).iterdir():
            written.rename(folder / written.name)
    if len(run.encoder.models) > 1:
        log.warning("Only %s is exported: the run's other models are left out.", config.pretrained)
    return folder
