"""Training one model, from a dataset to its files."""

from pathlib import Path

import safetensors.torch

from qabot.config import Config
from qabot.data.corpus import Corpus
from qabot.data.dataset import Dataset
from qabot.errors import QabotError
from qabot.evaluation.validation import Validation
from qabot.inference.manifest import WEIGHTS, graph_names
from qabot.inference.model import Model, onnx_forward
from qabot.runs.record import Training
from qabot.storage import read, write
from qabot.training import ranks
from qabot.training.devices import find_device, has_bfloat16
from qabot.training.export import export, torch_forward
from qabot.training.families import family_of
from qabot.training.folder import CHECKPOINT, CORPUS, RESULT
from qabot.training.loop import train_epochs
from qabot.training.loss import find_loss
from qabot.training.trainer import Trainer

GPU_BATCH = 1 << 16  # tokens to encode at a time: each batch costs a wait


class Job:
    def __init__(self, config: Config, dataset: Dataset, place: Path, device: str) -> None:
        self.config, self.dataset, self.place, self.device = config, dataset, place, find_device(device)
        self.family = family_of(config.model)
        find_loss(config.loss)  # a bad one is refused before word2vec has run
        ranks.on_first_rank(self._keep_corpus)
        self.trainer = Trainer(config, dataset, read(place / CORPUS, Corpus), self.device)
        ranks.on_first_rank(lambda: self._save(with_weights=not (config.epochs or self.family.source(config))))

    def run(self) -> tuple[Model, Training]:
        trainer, source, result = self.trainer, self.family.source(self.config), self.place / RESULT
        on_cpu, encoder = self.device.type == "cpu", trainer.model.tower("document").encoder
        mixed = on_cpu and encoder.mixes_on(self.device) and has_bfloat16(self.device)
        model = Model.new(self.config, trainer.tokenizer, torch_forward(trainer.model, mixed), None, source)
        if not on_cpu:
            model.batch_tokens = GPU_BATCH
        training = train_epochs(trainer, Validation(self.dataset), model, self.place / CHECKPOINT)
        if training.best_epoch:
            try:
                ranks.on_first_rank(lambda: self._save(with_weights=True))
            except QabotError as error:
                raise QabotError(f"{error} The weights are safe in {result}; --resume tries again.") from error
        if not on_cpu:
            model.folder = result
            return model, training
        exported = Model(model.manifest, model.tokenizer, onnx_forward(result, model.manifest.graphs), result)
        if mixed:  # onnxruntime has no bfloat16 for this processor
            exported.bulk_forward = model.forward
        return exported, training

    def _keep_corpus(self) -> None:
        """The run has its own copy, so that resuming never depends on the cache."""
        if not (self.place / CORPUS).exists():
            write(self.place / CORPUS, self.family.corpus(self.config, self.dataset))

    def _save(self, with_weights: bool) -> None:
        (result := self.place / RESULT).mkdir(exist_ok=True)
        network = self.trainer.model
        if with_weights:
            weights = {name: tensor.cpu().contiguous().clone() for name, tensor in network.state_dict().items()}
            (result / WEIGHTS).write_bytes(safetensors.torch.save(weights))
        export(
            network, self.trainer.tokenizer, {role: result / name for role, name in graph_names(self.config).items()}
        )
