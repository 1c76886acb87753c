"""Arguments that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from halfseen.core.errors import InputError

ModelFolder = Annotated[Path, Argument(help="A folder that `train` made.")]
LabelTable = Annotated[Path, Argument(help="video,start,end,label; video,label for clips; or another tool's file.")]
OutputFolder = Annotated[Path, Option("--output", "-o", help="The folder to write.")]
OutputTable = Annotated[
    Path | None,
    Option("--output", "-o", help="A .csv, .tsv, .xlsx, .json, .eaf, .boris or .vtt; standard output if left out."),
]
Videos = Annotated[list[Path] | None, Argument(help="Videos, or folders of them.", show_default=False)]
Region = Annotated[
    str | None, Option(metavar="LEFT,TOP,WIDTH,HEIGHT", help="Keep to this part of the picture, in pixels.")
]
Zone = Annotated[
    list[str] | None, Option(metavar="NAME=L,T,W,H", help="Whoever works in this region is NAME. May be repeated.")
]
Backbone = Annotated[str | None, Option(metavar="NAME", help="Another image model: on Hugging Face, or a folder.")]
Threshold = Annotated[float | None, Option(help="The least score of an action, in place of the model's own.")]
Fps = Annotated[float | None, Option(help="The frame rate of poses, labels or frame folders that do not state it.")]
LabelsFps = Annotated[float | None, Option(help="The rate at which labels count frames, in place of --fps.")]
PoseFps = Annotated[float | None, Option(help="The frame rate of poses that do not state it, in place of --fps.")]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="The encoding of tables, such as cp1252. Detected if left out.")
]
Classes = Annotated[
    str | None,
    Option(metavar="NAMES", help="The names of per-frame class numbers, from 0: between commas, or a file of them."),
]
Layout = Annotated[str | None, Option(metavar="NAME", help="The joint layout of poses that do not state it.")]
Subset = Annotated[str | None, Option(help="Keep to one split, observation, tier or coder; * stands for any text.")]
Labelled = Annotated[
    str | None,
    Option(metavar="all|part", help="Whether time without a label was watched. Worked out if left out."),
]
Epochs = Annotated[int | None, Option(help="Passes over the recordings. Chosen from their length if left out.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]
Seeds = Annotated[int, Option(help="How many times to train each.")]
Holdout = Annotated[float, Option(metavar="SHARE", help="The share held out to calibrate scores; 0 for none.")]
Group = Annotated[str | None, Option(metavar="COLUMN", help="Keep each subject or site on one side of every split.")]
Settings = Annotated[list[str] | None, Option("--set", metavar="NAME=VALUE", help="A method's setting.")]
Device = Annotated[str, Option(help="Where appearance and the network run: auto, cpu or cuda.")]
Ray = Annotated[str | None, Option(metavar="ADDRESS", help="Spread the work over this Ray cluster.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]

INPUTS = {
    "videos": Videos,
    "pose": Annotated[Path | None, Option(metavar="DIR", help="Your own poses, a file for each recording.")],
    "features": Annotated[Path | None, Option(metavar="DIR", help="Your own features, an array for each recording.")],
    "features_rate": Annotated[float | None, Option(metavar="STEPS_PER_S", help="The rate of --features.")],
    "depth": Annotated[Path | None, Option(metavar="DIR", help="Depth clips: .mat, .npy or folders of 16-bit PNGs.")],
    "sensors": Annotated[
        list[Path] | None,
        Option(metavar="DIR", help="Sensor readings, an array or a CSV for each recording. May be repeated."),
    ],
    "sensors_rate": Annotated[
        float | None, Option(metavar="ROWS_PER_S", help="The rate of --sensors that have no time column.")
    ],
    "fps": Fps,
    "labels_fps": LabelsFps,
    "pose_fps": PoseFps,
    "encoding": Encoding,
    "classes": Classes,
    "layout": Layout,
    "region": Region,
    "zone": Zone,
}


def with_inputs(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the arguments that name recordings. It gets them as `**inputs`."""

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        command(**arguments | {"videos": arguments["videos"] or None})

    own = [p for p in inspect.signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in INPUTS.items()
    ]
    wrapper.__signature__ = inspect.Signature(own + added)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in own + added}
    return wrapper


def parse_settings(assignments: list[str] | None) -> dict[str, str]:
    pairs = [assignment.partition("=") for assignment in assignments or []]
    if bare := [name for name, equals, _ in pairs if not equals]:
        raise InputError(f"--set {bare[0]} has no value; write NAME=VALUE")
    return {name.strip().replace("-", "_"): value.strip() for name, _, value in pairs}
