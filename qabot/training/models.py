"""Making all of a run's models. Torch is imported only for one that is not ready-made."""

import logging
from pathlib import Path

from qabot.config import Config
from qabot.data.dataset import Dataset
from qabot.inference.model import Model
from qabot.runs.record import Training
from qabot.training import ranks
from qabot.training.families import family_of
from qabot.training.folder import RESULT, places

log = logging.getLogger(__name__)


def make_models(work: Path, config: Config, dataset: Dataset, device: str) -> list[tuple[Model, Training]]:
    """Each model's files are left in the folder `work`, from which it can also be resumed."""
    made: dict[Path, tuple[Model, Training]] = {}
    wanted = places(work, config)
    if ranks.count() == 1 and device in ("auto", "cpu"):  # a GPU that was asked for does the encoding too
        for place, each in wanted.items():
            if model := family_of(each.model).ready_made(each, dataset, place / RESULT):
                made[place] = model, Training([], 0)
    if len(made) < len(wanted):
        from qabot.training.job import Job

        # All are exported before any is trained, so that no training is spent on what cannot be served.
        jobs = [Job(each, dataset, place, device) for place, each in wanted.items() if place not in made]
        for job in jobs:
            log.info("Training %s on %s, into %s", job.config.model, job.device, work.parent)
            made[job.place] = job.run()
    return [made[place] for place in wanted]
