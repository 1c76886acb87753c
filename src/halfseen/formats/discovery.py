"""Which files, in the places that a user names, belong to which recording."""

import mimetypes
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from halfseen.core.errors import InputError, warn
from halfseen.core.names import OTHER_SUFFIXES, VIDEO_SUFFIXES, Parts, parts_of
from halfseen.formats import depth, features, poses, sensors
from halfseen.formats.poses import openpose
from halfseen.formats.reading import is_numbered_picture, visible_files
from halfseen.formats.video import is_drawn, is_video

Place = str | os.PathLike[str]
Places = Place | Iterable[Place] | None

# What pose estimators add to a video's name.
ADDED_TO_NAME = re.compile(
    r"^results_|(DLC|DeepCut)_.*|\.analysis$|(\.\w{3})?(\.\d+_\d+)?\.predictions$|_(json|keypoints)$"
    r"|^.+?\.\d{3}_(?=.+\.analysis$)"  # SLEAP's project and the video's number in it, as in labels.v001.000_
)
FILTERED = re.compile(r"_?filtered$")  # DeepLabCut's smoothed copy of its tracks
BONES = re.compile(r"(DLC|DeepCut)_.*_skeleton$")  # its table of the lengths and angles of bones
DRAWN_BY_DEEPLABCUT = re.compile(r"(DLC|DeepCut)_.*_(labeled|full)$")
UNREADABLE_VIDEOS = (".seq", ".braw", ".r3d", ".fmf", ".ufmf")  # cameras' own formats
MOST_NAMED = 3  # files in one message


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
    if "pose" in located:
        located["pose"] = _without_twins(located["pose"])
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


def paths_of(places: Places) -> list[Path]:
    """`places` is one path, or any collection of them such as a list or a pandas Series. `~` is the home folder."""
    if places is None:
        return []
    given = list(places) if isinstance(places, Iterable) and not isinstance(places, str | bytes) else [places]
    paths = []
    for place in given:
        if not isinstance(place, str | os.PathLike):
            raise InputError(f"{place!r} is not a path; give files or folders")
        paths.append(Path(os.path.expanduser(place)))  # noqa: PTH111 (Path's own raises on a file called ~draft.mp4)
    return paths


def sensor_folders(places: Places) -> dict[str, list[Path]]:
    """The `places` of each stream of sensors, by its name. Files that are named one by one go by their folder."""
    folders: dict[Path, list[Path]] = {}
    for path in paths_of(places):
        folders.setdefault((path.parent if path.is_file() else path).resolve(), []).append(path)
    return {f"sensors_{number}" if number > 1 else "sensors": own for number, own in enumerate(folders.values(), 1)}


def _located(kind: str, places: Places) -> Iterator[Located]:
    """A file that the user names directly has no relative path."""
    for place in paths_of(places):
        if not place.exists():
            raise InputError(f"{place}: no such file or folder; check the path")
        place = Path(os.path.normpath(place.absolute())) if place.name in ("", "..") else place
        finder, wanted = FINDERS[kind.partition("_")[0]]
        if not (found := [*finder(place, visible_files(place) if place.is_dir() else [place])]):
            raise InputError(f"{place}: the folder holds no {wanted}; check the path")
        for one in found:
            one = one._replace(stem=unicodedata.normalize("NFC", one.stem))
            inside = one.folder.is_relative_to(place)
            whole = parts_of(f"{one.folder.absolute() / one.stem}.mp4")
            yield Located(one, whole[-1 - len(one.folder.relative_to(place).parts) :] if inside else (), whole)


def _files(place: Path, files: list[Path], suffixes: Iterable[str]) -> list[Found]:
    return [Found(path, path.stem, path.parent) for path in files if path == place or path.suffix.lower() in suffixes]


def _files_or_frames(place: Path, files: list[Path], suffixes: Iterable[str]) -> list[Found]:
    found = _files(place, files, suffixes)
    taken = {one.folder for one in found} | {one.folder / one.stem for one in found}
    folders = sorted({path.parent for path in files if is_numbered_picture(path)} - taken)
    return found + [Found(folder, folder.name, folder.parent) for folder in folders]


def _videos(place: Path, files: list[Path]) -> list[Found]:
    """Drawn copies would count their originals twice, so they are recordings only where there is nothing else."""
    found = _files_or_frames(place, files, VIDEO_SUFFIXES)
    if not place.is_dir():
        return found
    _pass_over([path for path in files if _is_other_video(path)], "not a usual kind of video; name or convert it")
    drawn = {one.path for one in found if DRAWN_BY_DEEPLABCUT.search(one.stem) or is_drawn(one.path)}
    if len(drawn) == len(found):
        return found
    _pass_over(sorted(drawn), "a drawn copy of another video; name it to use it")
    return [one for one in found if one.path not in drawn]


def _is_other_video(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix in (*VIDEO_SUFFIXES, *OTHER_SUFFIXES, *poses.READERS) or not path.is_file():
        return False
    media_type = mimetypes.types_map.get(suffix, "video/")  # by Python's own table, so that pictures are not opened
    return suffix in UNREADABLE_VIDEOS or ((media_type.startswith("video/") or suffix == ".gif") and is_video(path))


def _pass_over(paths: list[Path], reason: str) -> None:
    if paths:
        more = f" and {len(paths) - MOST_NAMED} more" if len(paths) > MOST_NAMED else ""
        warn(f"passing over {', '.join(map(str, paths[:MOST_NAMED]))}{more}: {reason}")


def _without_twins(located: list[Located]) -> list[Located]:
    """DeepLabCut and SLEAP write the same tracks in several files. Filtered ones win, and then a CSV."""
    twins: dict[tuple[Path, str, str], list[Located]] = {}
    for one in located:
        path = one.found.path
        tracks = FILTERED.sub("", path.stem) if path.suffix.lower() in (".csv", ".h5") else path.name
        twins.setdefault((path.parent, tracks, one.found.stem), []).append(one)
    kept = []
    unfiltered = []
    for own in twins.values():
        filtered = [one for one in own if FILTERED.search(one.found.path.stem)]
        kept.append(min(filtered or own, key=lambda one: one.found.path.suffix.lower() != ".csv"))
        unfiltered += [one.found.path for one in own if filtered and one not in filtered]
    _pass_over(unfiltered, "its filtered copy is used; name it alone to use it")
    return kept


def _poses(place: Path, files: list[Path]) -> Iterator[Found]:
    sequences: dict[Path, dict[str, Path]] = {}
    for path in files:
        frame = openpose.FRAME_FILE.fullmatch(path.name)
        stem = ADDED_TO_NAME.sub("", path.stem) if path.suffix.lower() not in (".npz", ".skeleton") else path.stem
        if frame and (frame["prefix"] in sequences.get(path.parent, {}) or openpose.is_frame(path)):
            sequences.setdefault(path.parent, {}).setdefault(frame["prefix"], path)
        elif path.stem == "alphapose-results":
            yield Found(path, path.absolute().parent.name, path.parent.parent)
        elif path == place or (poses.is_pose_file(path) and not BONES.search(path.stem)):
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
    "video": (_videos, "videos or numbered frames"),
    "pose": (_poses, f"pose files ({', '.join(poses.READERS)})"),
    "features": (_features, f"features ({', '.join(features.SUFFIXES)})"),
    "depth": (partial(_files_or_frames, suffixes=depth.SUFFIXES), "depth (.mat, .npy or numbered PNGs)"),
    "sensors": (partial(_files, suffixes=sensors.SUFFIXES), f"sensor readings ({', '.join(sensors.SUFFIXES)})"),
}
