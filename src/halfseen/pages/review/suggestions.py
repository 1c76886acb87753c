"""Training and predicting in the background, while the person goes on labelling."""

import shutil
import threading
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from halfseen import progress
from halfseen.core.atomic import written_whole
from halfseen.core.errors import InputError
from halfseen.formats.labels import BACKGROUND
from halfseen.formats.model_card import model_files
from halfseen.formats.outputs import Output
from halfseen.inference.loading import load
from halfseen.inference.model import AnyModel
from halfseen.training.train import train


class Suggester:
    def __init__(self, inputs: dict[str, Any], output: Output, epochs: int | None) -> None:
        self._inputs = inputs
        self._output = output
        self._epochs = epochs
        self._busy = threading.Lock()
        self._outcome = "Label a few of each action, then train."
        self.rows: list[dict[str, Any]] = []  # least certain first
        self.round = 0

    def status(self) -> dict[str, Any]:
        title, share = progress.latest
        running = self._busy.locked()
        return {"running": running, "text": f"{title}…" if running else self._outcome, "share": share}

    def start_from(self, folder: Path) -> None:
        model = load(folder)
        if model.card.task != "detection":
            raise InputError(f"{folder}: this model names whole clips, and review marks times; give a detector")
        if not (self._inputs.get("region") or self._inputs.get("zone")):
            self._inputs["zone"] = model.card.zones
        self._start(lambda: model, f"From the model in {folder.resolve().name}.")

    def retrain(self, labels: pd.DataFrame) -> None:
        def trained() -> AnyModel:
            model = train(labels, epochs=self._epochs, **self._inputs)
            _keep_model(self._output.path)
            model.save(self._output)
            return model

        outcome = f"Saved. Next: halfseen predict {self._output.path} VIDEOS -o found.csv, then halfseen report."
        if "reviewed" in labels and (labels.reviewed == "yes").all() and (labels.label != BACKGROUND).all():
            outcome = (
                "Saved, but it has seen no pause, so it will find too much. Check a stretch with G and train again."
            )
        self._start(trained, outcome)

    def _start(self, model: Callable[[], AnyModel], outcome: str) -> None:
        def work() -> None:
            try:
                found = model().predict(**self._inputs)
                found = found[found.label != BACKGROUND].sort_values("score")
                self.rows = found[["video", "start", "end", "label", "score"]].to_dict("records")
                self.round = self.round + 1
                self._outcome = outcome
            except (InputError, OSError) as error:
                self._outcome = f"That failed: {error}"
            finally:
                self._busy.release()

        if self._busy.acquire(blocking=False):
            progress.latest[:] = "Starting", 0
            threading.Thread(target=work, daemon=True).start()


def _keep_model(folder: Path) -> None:
    """A new model is not always a better one."""
    if files := model_files(folder):
        kept = next(path for number in count(1) if not (path := folder / "earlier" / str(number)).exists())
        with written_whole(kept) as draft:
            draft.mkdir()
            for file in files:
                shutil.copyfile(file, draft / file.name)
        progress.say(f"The model that this replaces is kept in {kept}.")
