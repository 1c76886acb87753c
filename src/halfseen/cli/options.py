"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from halfseen.core.errors import InputError

Videos = Annotated[list[Path] | None, Argument(help="Videos, or folders of them.", show_default=False)]
ModelFolder = Annotated[Path, Argument(help="A folder that `train` made.")]
LabelTable = Annotated[Path, Argument(help="A table of video,start,end,label, in seconds.")]
OutputFolder = Annotated[Path, Option("--output", "-o", help="The folder to write.")]
Pose = Annotated[Path | None, Option(metavar="DIR", help="Your own poses: an .npz for each recording.")]
Features = Annotated[Path | None, Option(metavar="DIR", help="Your own features: an .npy for each recording.")]
FeaturesRate = Annotated[float | None, Option(metavar="STEPS_PER_S", help="The rate of --features.")]
Region = Annotated[
    str | None, Option(metavar="LEFT,TOP,WIDTH,HEIGHT", help="Keep to this part of the picture, in pixels.")
]
Epochs = Annotated[int | None, Option(help="Passes over the recordings. Chosen from their length if left out.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]
Holdout = Annotated[float, Option(metavar="SHARE", help="The share held out to choose the threshold; 0 for none.")]
Group = Annotated[str | None, Option(metavar="COLUMN", help="Keep each subject or site on one side of every split.")]
Device = Annotated[str, Option(help="Where the detector runs: auto, cpu or cuda.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def parse_settings(assignments: list[str] | None) -> dict[str, str]:
    pairs = [assignment.partition("=") for assignment in assignments or []]
    if bare := [name for name, equals, _ in pairs if not equals]:
        raise InputError(f"--set {bare[0]} has no value; write NAME=VALUE")
    return {name.strip().replace("-", "_"): value.strip() for name, _, value in pairs}
