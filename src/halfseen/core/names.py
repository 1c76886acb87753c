"""Which recording a stem, file name or path means."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import PureWindowsPath

VIDEO_SUFFIXES = (
    *(".mp4", ".mov", ".qt", ".m4v", ".3gp", ".3g2", ".f4v", ".mkv", ".webm", ".avi", ".divx", ".wmv", ".asf"),
    *(".mpg", ".mpeg", ".m2v", ".vob", ".mts", ".m2ts", ".m2t", ".ts", ".flv", ".ogv", ".mxf", ".dv", ".dav"),
    *(".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg", ".y4m", ".ivf", ".nut", ".rm", ".rmvb"),
)
OTHER_SUFFIXES = (".npy", ".npz", ".mat", ".h5", ".safetensors", ".skeleton", ".wav")

Parts = tuple[str, ...]  # folders, then the stem


def parts_of(written: str) -> Parts:
    """A dot that starts no known extension is part of the stem."""
    path = PureWindowsPath(unicodedata.normalize("NFC", written.strip()))
    suffix = path.suffix.lower()
    is_extension = suffix in (*VIDEO_SUFFIXES, *OTHER_SUFFIXES) and not suffix[1:].isdigit()  # trial.264 is a stem
    stem = path.stem if is_extension else path.name
    return (*(folder for folder in path.parts[bool(path.anchor) : -1] if folder != ".."), stem)


def resolved(written: Iterable[Parts], known: Mapping[str, Parts]) -> dict[Parts, list[str]]:
    """The names that each path could mean: those `known` that end most like it, or else a name of its own."""
    written_by_stem: dict[str, set[Parts]] = defaultdict(set)
    for parts in written:
        written_by_stem[parts[-1]].add(parts)
    known_by_stem = defaultdict(list)
    known_in_any_case = defaultdict(list)
    for name, parts in known.items():
        known_by_stem[parts[-1]].append(name)
        known_in_any_case[parts[-1].casefold()].append(name)
    known_when_uploaded = defaultdict(list)
    for name, parts in known.items():
        if parts[-1] not in written_by_stem:
            known_when_uploaded[_as_uploaded(parts[-1])].append(name)
    meanings = {}
    for stem, paths in written_by_stem.items():
        own = _own_names(paths)
        names = known_by_stem.get(stem) or known_in_any_case.get(stem.casefold(), [])
        if not names and len(paths) == 1:
            alike = known_when_uploaded.get(_as_uploaded(stem), [])
            if alike := [name for name in alike if _as_uploaded(stem) in (stem, known[name][-1])]:
                own = dict.fromkeys(paths, alike)
        by_ending = defaultdict(list)
        for name in names:
            for length in range(1, len(known[name]) + 1):
                by_ending[_folded(known[name][-length:])].append(name)
        for path in paths:
            least = own[path][0].count("/") + 1 if len(own[path]) == 1 else 1  # enough to tell it from its namesakes
            endings = (_folded(path[-length:]) for length in range(len(path), least - 1, -1))
            meanings[path] = next((by_ending[ending] for ending in endings if ending in by_ending), own[path])
    return meanings


def _own_names(paths: set[Parts]) -> dict[Parts, list[str]]:
    """Paths with one stem are one recording unless their folders differ. Then the folders are part of the name."""
    endings = {path[-length:] for path in paths for length in range(1, len(path))}
    longest = paths - endings
    length = next(n for n in range(1, max(map(len, paths)) + 1) if len({p[-n:] for p in longest}) == len(longest))
    names = {path: ["/".join(path[-length:])] for path in longest}
    shorter = {end: sorted(names[p][0] for p in longest if p[-len(end) :] == end) for end in paths - longest}
    return names | shorter


def _as_uploaded(stem: str) -> str:
    """What Label Studio makes of a name: `Line 2 (1)` becomes `Line_2_1`."""
    return re.sub(r"[^-\w.]", "", stem.replace(" ", "_"))


def _folded(parts: Parts) -> Parts:
    return tuple(part.casefold() for part in parts)
