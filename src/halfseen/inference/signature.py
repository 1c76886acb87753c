"""Whether a recording's streams are of the kind that a model takes."""

from collections.abc import Mapping

from halfseen.core.errors import Problems
from halfseen.core.streams import StreamSpec
from halfseen.extraction import bundle
from halfseen.extraction.inputs import Source

LEAST_SHARED = 0.5  # of the smaller layout's joints, for one layout to stand in for another


def check_streams(wanted: Mapping[str, StreamSpec], source: Source, owner: str, problems: Problems) -> None:
    """Add to `problems` each of the streams of `source` that differs from those `wanted`. It may lack some.

    `owner` says whose those are, as in "the model learned from".
    """
    name = source.given.name
    given = source.specs
    for modality in dict.fromkeys(spec.modality for spec in wanted.values() if not spec.skeleton):
        ours, theirs = ({n: s for n, s in specs.items() if s.modality == modality} for specs in (wanted, given))
        is_alike = all(stream in theirs and _is_alike(spec, theirs[stream]) for stream, spec in ours.items())
        if theirs and not is_alike and not bundle.is_exchangeable(theirs, ours):
            problems.append(
                f"{name}: it has {_described(theirs)}, but {owner} {_described(ours)}; "
                "give features of that kind, as steps x channels and not transposed, or train on these"
            )
    for stream, spec in wanted.items():
        if (other := given.get(stream)) and spec.skeleton and other.skeleton:
            shared = sum(map(bool, spec.skeleton.sources_in(other.skeleton)))
            if spec.shape[1] != other.shape[1] or shared < LEAST_SHARED * min(spec.shape[0], other.shape[0]):
                problems.append(
                    f"{name}: it has {other.shape[1]}D {other.skeleton.name} poses, but {owner} "
                    f"{spec.shape[1]}D {spec.skeleton.name}, and they share {shared} joints; "
                    "give that kind with --pose, or train on these"
                )


def _is_alike(one: StreamSpec, other: StreamSpec) -> bool:
    return one.shape == other.shape and (one.made_by == other.made_by or None in (one.made_by, other.made_by))


def _described(specs: Mapping[str, StreamSpec]) -> str:
    makers = " and ".join(spec.made_by or "a file" for spec in specs.values())
    return f"{sum(spec.channels for spec in specs.values())} feature channels from {makers}"
