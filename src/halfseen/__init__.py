"""Learn actions from a few labelled videos and find them in new ones, even when the person is half hidden."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from halfseen.core.errors import HalfseenWarning, InputError
    from halfseen.demo.run import run_demo
    from halfseen.formats.describe import info
    from halfseen.learn.model import Model, load
    from halfseen.learn.train import train
    from halfseen.perceive.export import extract
    from halfseen.report.plots import plot_timeline, plot_trust
    from halfseen.scoring.detection import score
    from halfseen.studies.compare import compare
    from halfseen.studies.stress import stress

# Imported on first use, so that scoring a table or asking for help does not wait for PyTorch.
_HOMES = {
    "HalfseenWarning": "core.errors",
    "InputError": "core.errors",
    "Model": "learn.model",
    "compare": "studies.compare",
    "extract": "perceive.export",
    "info": "formats.describe",
    "load": "learn.model",
    "plot_timeline": "report.plots",
    "plot_trust": "report.plots",
    "run_demo": "demo.run",
    "score": "scoring.detection",
    "stress": "studies.stress",
    "train": "learn.train",
}
__all__ = [
    "HalfseenWarning",
    "InputError",
    "Model",
    "compare",
    "extract",
    "info",
    "load",
    "plot_timeline",
    "plot_trust",
    "run_demo",
    "score",
    "stress",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'halfseen' has no attribute {name!r}")
    return getattr(import_module(f"halfseen.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
