"""Learn actions from a few labelled videos and find them in new ones, even when the person is half hidden."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from halfseen.core.errors import HalfseenWarning as HalfseenWarning
    from halfseen.core.errors import InputError as InputError
    from halfseen.core.errors import LeftOutWarning as LeftOutWarning
    from halfseen.demo.run import run_demo as run_demo
    from halfseen.extraction.cache import tidy_cache as tidy_cache
    from halfseen.extraction.export import extract as extract
    from halfseen.formats.convert import convert as convert
    from halfseen.formats.describe import info as info
    from halfseen.inference.export import export as export
    from halfseen.inference.loading import load as load
    from halfseen.inference.model import Model as Model
    from halfseen.inference.watch import watch as watch
    from halfseen.methods.depth_cca.cbccca import CBCCCA as CBCCCA
    from halfseen.pages.build import report as report
    from halfseen.pages.plots import plot_timeline as plot_timeline
    from halfseen.pages.plots import plot_trust as plot_trust
    from halfseen.pages.render import render as render
    from halfseen.pages.review.server import review as review
    from halfseen.scoring.score import score as score
    from halfseen.studies.compare import compare as compare
    from halfseen.studies.fuse import fuse as fuse
    from halfseen.studies.papers import study as study
    from halfseen.studies.stress import stress as stress
    from halfseen.training.train import train as train

# Imported on first use, so that scoring a table or asking for help does not wait for PyTorch.
_HOMES = {
    "CBCCCA": "methods.depth_cca.cbccca",
    "HalfseenWarning": "core.errors",
    "InputError": "core.errors",
    "LeftOutWarning": "core.errors",
    "Model": "inference.model",
    "compare": "studies.compare",
    "convert": "formats.convert",
    "export": "inference.export",
    "extract": "extraction.export",
    "fuse": "studies.fuse",
    "info": "formats.describe",
    "load": "inference.loading",
    "plot_timeline": "pages.plots",
    "plot_trust": "pages.plots",
    "render": "pages.render",
    "report": "pages.build",
    "review": "pages.review.server",
    "run_demo": "demo.run",
    "score": "scoring.score",
    "stress": "studies.stress",
    "study": "studies.papers",
    "tidy_cache": "extraction.cache",
    "train": "training.train",
    "watch": "inference.watch",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'halfseen' has no attribute {name!r}")
    return getattr(import_module(f"halfseen.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(_HOMES)
