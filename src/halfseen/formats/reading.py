"""What all readers share: text, JSON, XML, and one kind of error for a file that is not what it should be."""

import io
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree

import chardet
from pydantic import ValidationError
from pydantic_core import from_json

from halfseen.core import limits
from halfseen.core.atomic import MARKER
from halfseen.core.errors import DamagedError, InputError
from halfseen.progress import say

REPORT_MARKER = MARKER.format(purpose="report")  # the copies in a report are not recordings
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff")
# What libraries raise on a damaged file, and what indexing raises on one that lacks a part.
DAMAGE = (OSError, EOFError, ValueError, TypeError, LookupError, ArithmeticError, zipfile.BadZipFile, zlib.error)
CELL = re.compile(rb"[^\r\n,;\t]+")
SAMPLED_LINES = 1000
SAMPLED_BYTES = 20_000
SAMPLED_WORDS = 16  # without accents, which still tell the language


@contextmanager
def reading(path: Path, wanted: str, *also: type[Exception]) -> Iterator[None]:
    """`wanted` finishes "cannot be read as", and gives the remedy."""
    try:
        yield
    except InputError as error:
        problems = (text if text.startswith(str(path)) else f"{path}: {text}" for text in error.problems)
        raise type(error)(*problems) from error
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
        place = "/".join(map(str, fault["loc"])) or "the top"
        raise DamagedError(f"{path}: at {place}, {fault['msg'].lower()}, so it cannot be read as {wanted}") from error
    except MemoryError as error:
        raise DamagedError(f"{path}: it claims more than fits in memory; check it, or split it") from error
    except DAMAGE + also as error:
        raise DamagedError(f"{path}: cannot be read as {wanted}") from error


def read_text(path: Path, limit: limits.Limit = limits.LABEL_BYTES, encoding: str | None = None) -> str:
    """The text of the file at `path`, which may be no larger than `limit`. Its `encoding` is detected if not given."""
    limit.check(path.stat().st_size, path)
    data = path.read_bytes()
    name = (
        encoding
        or chardet.detect(_sample(data), encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True)["encoding"]
    )
    try:
        text = data.decode(name or "utf-8")
    except UnicodeError as error:
        raise DamagedError(f"{path}: it is not {name or 'plain'} text; save it as UTF-8, or give --encoding") from error
    if not (encoding or text.isascii() or "utf" in str(name).lower()):
        say(f"{path}: read as {name}. If its words look wrong, give --encoding.")
    return text.removeprefix("\ufeff")


def _sample(data: bytes) -> bytes:
    """The first cells, the first words, and all that are not ASCII. In a whole table, numbers would outvote them."""
    lines = islice((line for line in io.BytesIO(data) if not line.isascii()), SAMPLED_LINES)
    telling = [cell for line in lines for cell in CELL.findall(line) if not cell.isascii()]
    first = [cell[0] for cell in islice(CELL.finditer(data), 4)]
    words = dict.fromkeys(cell for cell in CELL.findall(data[:SAMPLED_BYTES]) if cell.replace(b" ", b"").isalpha())
    return b"\n".join(dict.fromkeys([*first, *islice(words, SAMPLED_WORDS), *telling]))


def read_json(path: Path, limit: limits.Limit = limits.LABEL_BYTES, encoding: str | None = None) -> Any:
    """The document at `path`. `limit` and `encoding` are as for `read_text`."""
    text = read_text(path, limit, encoding)
    try:
        return from_json(text)  # it stops at 200 levels of nesting
    except ValueError as error:
        raise DamagedError(f"{path}: not JSON ({error}); export it again") from error


def parse_xml(file: IO[bytes]) -> ElementTree.Element:
    """The root of the document in `file`. It raises `ElementTree.ParseError` for what is not XML."""
    depth = 0
    for event, element in ElementTree.iterparse(file, ("start", "end")):
        depth += 1 if event == "start" else -1
        limits.NESTING.check(depth)
        root: ElementTree.Element = element
    return root


def check_unpacked(path: Path, limit: limits.Limit) -> None:
    with zipfile.ZipFile(path) as archive:
        limit.check(sum(member.file_size for member in archive.infolist()), path)


def visible_files(folder: Path) -> list[Path]:
    """The files in `folder` and its subfolders, linked ones too. A folder that is reached twice counts once.

    Hidden files are left out: macOS puts a `._` twin beside each video on a memory card.
    """
    files: list[Path] = []
    seen: set[Path] = set()
    tops = [folder]  # links join the end, so that a folder goes by its real name where it has one
    for top in tops:
        for parent, folders, names in os.walk(top):
            real = Path(parent).resolve()
            if real in seen:
                folders.clear()
                continue
            seen.add(real)
            folders[:] = sorted(name for name in folders if _is_searched(Path(parent, name)))
            links = [Path(parent, name) for name in folders if Path(parent, name).is_symlink()]
            tops += [link for link in links if not real.is_relative_to(link.resolve())]  # not one that leads back up
            files += [Path(parent, name) for name in names if not name.startswith((".", "~$"))]
    return sorted(files)


def _is_searched(folder: Path) -> bool:
    return not (folder.name.startswith(".") or (folder / REPORT_MARKER).exists())


def frame_number(name: str) -> int | None:
    """The last number in a file's stem."""
    numbers = re.findall(r"\d{1,18}", Path(name).stem)
    return int(numbers[-1]) if numbers else None


def numbered_pictures(folder: Path) -> list[Path]:
    """In the order of their numbers, so 2.png comes before 10.png."""
    paths = [path for path in folder.iterdir() if is_numbered_picture(path)]
    return sorted(paths, key=lambda path: [int(number) for number in re.findall(r"\d{1,18}", path.stem)])


def is_numbered_picture(path: Path) -> bool:
    return (
        path.suffix.lower() in PICTURE_SUFFIXES
        and not path.name.startswith(".")
        and frame_number(path.name) is not None
    )
