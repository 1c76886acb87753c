"""Which files, in the places that a user names, belong to which recording."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from halfseen.core.errors import InputError
from halfseen.core.names import VIDEO_SUFFIXES, Parts, parts_of
from halfseen.formats import depth, features, poses
from halfseen.formats.poses import openpose
from halfseen.formats.reading import is_numbered_picture, visible_files

Place = str | os.PathLike[str]
Places = Place | Iterable[Place] | None

# What pose estimators add to a video's name.
ADDED_TO_NAME = re.compile(
    r"^results_|(DLC|DeepCut)_.*|\.analysis$|(\.\w{3})?(\.\d+_\d+)?\.predictions$|_(json|keypoints)$"
)


class Found(NamedTuple):
    path: Path
    stem: str
    folder: Path  # in which the recording lies; for a folder of frames, the one around that
    array: str | None = None  # in a file that holds many recordings


class Located(NamedTuple):
    found: Found
    relative: Parts  # from the folder that the user named
    whole: Parts


def by_recording(places: Mapping[str, Places]) -> dict[str, dict[str, list[Located]]]:
    """For each recording, its files of each kind. Namesakes are told apart by their folders."""
    located = {kind: list({one.found: one for one in _located(kind, own)}.values()) for kind, own in places.items()}
    given = [own[0] for own in located.values() if len(own) == 1]
    if len(given) == sum(map(len, located.values())) and all(len(one.relative) == 0 for one in given):
        return {given[0].found.stem: {kind: own for kind, own in located.items() if own}} if given else {}
    shared = {
        stem
        for own in located.values()
        for stem, count in Counter(one.found.stem for one in {x.whole: x for x in own}.values()).items()
        if count > 1
    }
    recordings: dict[str, dict[str, list[Located]]] = {}
    for kind, own in located.items():
        repeats = Counter((one.relative, one.found.stem) for one in own)
        for one in own:
            alike = repeats[one.relative, one.found.stem] > 1
            parts = one.whole[-max(len(one.relative), 1) - alike :] if one.found.stem in shared else (one.found.stem,)
            recordings.setdefault("/".join(parts), {}).setdefault(kind, []).append(one)
    return recordings


def _located(kind: str, places: Places) -> Iterator[Located]:
    """A file that the user names directly has no relative path."""
    for place in map(Path, [places] if isinstance(places, str | os.PathLike) else places or []):
        if not place.exists():
            raise InputError(f"{place}: no such file or folder; check the path")
        place = Path(os.path.normpath(place.absolute())) if place.name in ("", "..") else place
        finder, wanted = FINDERS[kind]
        if not (found := [*finder(place, visible_files(place) if place.is_dir() else [place])]):
            raise InputError(f"{place}: the folder holds no {wanted}; check the path")
        for one in found:
            one = one._replace(stem=unicodedata.normalize("NFC", one.stem))
            inside = one.folder.is_relative_to(place)
            whole = parts_of(f"{one.folder.absolute() / one.stem}.mp4")
            yield Located(one, whole[-1 - len(one.folder.relative_to(place).parts) :] if inside else (), whole)


def _files(place: Path, files: list[Path], suffixes: Iterable[str]) -> list[Found]:
    return [Found(path, path.stem, path.parent) for path in files if path == place or path.suffix.lower() in suffixes]


def _files_or_frames(suffixes: tuple[str, ...]) -> Callable[[Path, list[Path]], list[Found]]:
    def find(place: Path, files: list[Path]) -> list[Found]:
        found = _files(place, files, suffixes)
        taken = {one.folder for one in found} | {one.folder / one.stem for one in found}
        folders = sorted({path.parent for path in files if is_numbered_picture(path)} - taken)
        return found + [Found(folder, folder.name, folder.parent) for folder in folders]

    return find


def _poses(place: Path, files: list[Path]) -> Iterator[Found]:
    sequences: dict[Path, dict[str, Path]] = {}
    stems = {(path.parent, ADDED_TO_NAME.sub("", path.stem)) for path in files if path.suffix.lower() == ".csv"}
    for path in files:
        frame = openpose.FRAME_FILE.fullmatch(path.name)
        stem = ADDED_TO_NAME.sub("", path.stem) if path.suffix.lower() not in (".npz", ".skeleton") else path.stem
        if frame and (frame["prefix"] in sequences.get(path.parent, {}) or openpose.is_frame(path)):
            sequences.setdefault(path.parent, {}).setdefault(frame["prefix"], path)
        elif path.stem == "alphapose-results":
            yield Found(path, path.absolute().parent.name, path.parent.parent)
        elif path.suffix.lower() == ".h5" and (path.parent, stem) in stems:
            continue  # DeepLabCut writes this beside its CSV
        elif path == place or poses.is_pose_file(path):
            yield Found(path, parts_of(stem)[-1] or path.stem, path.parent)
    for folder, firsts in sequences.items():
        for prefix, path in firsts.items():
            by_folder = not prefix or (len(firsts) == 1 and (folder != place or "_keypoints" not in path.name))
            name = ADDED_TO_NAME.sub("", folder.absolute().name)
            yield Found(path, name, folder.parent) if by_folder else Found(path, prefix, folder)


def _features(place: Path, files: list[Path]) -> list[Found]:
    if place.is_file() and len(names := features.names_in(place)) > 1:
        return [Found(place, parts_of(_recording_of(name, names))[-1], place, name) for name in names]
    arrays = {path for path in files if path.suffix == ".npy"}  # an .npz beside one of these holds its poses
    return _files(
        place, [p for p in files if p.suffix != ".npz" or p.with_suffix(".npy") not in arrays], features.SUFFIXES
    )


def _recording_of(name: str, names: list[str]) -> str:
    """ActivityNet's files have a group for each recording, with one array in it."""
    group, _, leaf = name.rpartition("/")
    return group if group and names[0].endswith(f"/{leaf}") and names[1].endswith(f"/{leaf}") else name


FINDERS: dict[str, tuple[Callable[[Path, list[Path]], Iterable[Found]], str]] = {
    "video": (_files_or_frames(VIDEO_SUFFIXES), "videos or numbered frames"),
    "pose": (_poses, f"pose files ({', '.join(poses.READERS)})"),
    "features": (_features, f"features ({', '.join(features.SUFFIXES)})"),
    "depth": (_files_or_frames(depth.SUFFIXES), "depth (.mat, .npy or numbered PNGs)"),
}
