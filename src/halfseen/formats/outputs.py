"""The one rule for every output: replace only what the same command wrote and nobody has changed since.

What was written is noted in a hidden record beside the file, or inside the folder. The record holds relative names and
digests, so it moves with the output, does not depend on the cache, and says nothing of the user's other files.
"""

import hashlib
import os
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from halfseen.core.atomic import MARKER, SCRATCH_PREFIX
from halfseen.core.errors import InputError

if TYPE_CHECKING:
    from halfseen.formats.catalogue import Catalogue

FILE_RECORD = ".{name}.halfseen"
DRAFT_PREFIX = f"{SCRATCH_PREFIX}draft-"
MOVED_LAST = ("index.html", "model.json")  # they name other files, which must be there first
REMEDY = "choose a new name, or give --overwrite (in Python, overwrite=True)"

Notes = Mapping[str, Any]


class _Record(BaseModel):
    command: str
    digests: dict[str, list[str]] = {}  # by relative name; the old one and the new while a file is being replaced
    notes: dict[str, Any] = {}


@dataclass(frozen=True)
class Output:
    """Make one with `file` or `folder` before the work, so that a refusal comes early. Then fill it in `writing`."""

    path: Path
    command: str
    overwrite: bool = False
    inputs: Iterable[object] = field(default=(), repr=False)
    is_folder: bool = False
    adds: bool = False

    @classmethod
    def file(
        cls, place: str | os.PathLike[str], command: str, overwrite: bool = False, inputs: Iterable[object] = ()
    ) -> Self:
        """The file at `place`, if `command` may write it.

        `overwrite` lets it replace a file that it did not write, or that was changed since. It never replaces any of
        `inputs`: files, folders and iterables of them. Anything else among those, such as a DataFrame, is passed over.
        """
        output = cls(expanded(place), command, overwrite, inputs)
        output._check([output._target.name])
        return output

    @classmethod
    def folder(
        cls,
        place: str | os.PathLike[str],
        command: str,
        overwrite: bool = False,
        inputs: Iterable[object] = (),
        *,
        names: Iterable[str] = (),
        adds: bool = False,
    ) -> Self:
        """As `file`, for a folder. `names` are the files in it that the work is known to write.

        Each run takes the place of the last, in a folder that starts empty. If the command `adds`, the folder may be
        any, and the files of its earlier runs stay.
        """
        output = cls(expanded(place), command, overwrite, inputs, is_folder=True, adds=adds)
        output._check(names)
        is_taken = output._read_record() is None and any(output.path.glob("[!.]*"))
        if is_taken and not (adds or overwrite):
            raise InputError(f"{output.path}: `{command}` has no record of writing the files that are there; {REMEDY}")
        return output

    @contextmanager
    def writing(self, notes: Notes | None = None, superseded: Iterable[str] = ()) -> Iterator[Path]:
        """Yield a path at which to make the file, or an empty folder to fill. It takes the output's place at the end.

        `notes` are kept for `notes_on`. `superseded` names parts of the old output that no record lists. They go with
        it, which takes `overwrite`.
        """
        with self._scratch() as scratch:
            draft = scratch / "draft"
            yield draft if self.is_folder else draft / self.path.name
            if self.is_folder:
                files = {path.relative_to(draft).as_posix(): path for path in draft.rglob("*") if path.is_file()}
            else:
                files = {self._target.name: draft / self.path.name}
            self._put_in_place(files, notes or {}, set(superseded), scratch)

    def claim(self) -> None:
        """Mark a folder as this command's, before long work that keeps files of its own there."""
        if self._read_record() is None:
            with self.writing():
                pass

    @cached_property
    def _target(self) -> Path:
        return Path(os.path.realpath(self.path))

    @property
    def _root(self) -> Path:
        return self._target if self.is_folder else self._target.parent

    @property
    def _record_path(self) -> Path:
        name = MARKER.format(purpose=self.command) if self.is_folder else FILE_RECORD.format(name=self._target.name)
        return self._root / name

    @cached_property
    def _input_identities(self) -> set[tuple[int, int]]:
        return {_identity(path) for path in _files_in(self.inputs)}

    def _read_record(self) -> _Record | None:
        record = _read_record(self._record_path)
        return record if record and record.command == self.command else None

    def _written(self) -> dict[str, list[str]]:
        """A record may come from anybody, so it is believed only about files inside the output."""
        digests = record.digests if (record := self._read_record()) else {}
        if not self.is_folder:
            return {name: own for name, own in digests.items() if name == self._target.name}
        return {name: own for name, own in digests.items() if self._root in (self._root / name).resolve().parents}

    def _check(self, names: Iterable[str]) -> None:
        written = self._written()
        at_stake = sorted({*names, *(() if self.adds else written)})
        for folder in sorted({self._root, *((self._root / name).parent for name in at_stake)}):
            _check_writable(folder, self.path)
        for name in at_stake:
            if os.path.lexists(path := self._root / name) and (reason := self._refusal(path, written.get(name))):
                raise InputError(f"{self.path / name if self.is_folder else self.path}: {reason}")

    def _refusal(self, path: Path, digests: list[str] | None) -> str | None:
        if not path.is_file():
            return "that is a folder, or a link to no file; choose a new name"
        if _identity(path) in self._input_identities:
            return "that is an input, which would be lost; choose a new name"
        if is_read_only(path):
            return "it is read-only; choose a new name, or make it writable"
        if self.overwrite or not path.stat().st_size or _is_unchanged(path, digests or []):
            return None
        if digests:
            return f"it was changed after `{self.command}` wrote it, and the changes would be lost; {REMEDY}"
        return f"`{self.command}` has no record of writing it, and it would be lost; {REMEDY}"

    def _put_in_place(self, files: Mapping[str, Path], notes: Notes, superseded: set[str], scratch: Path) -> None:
        """Wherever this is killed, each file is the old or the new, and the record knows it."""
        new = {name: [_digest(_on_disk(path))] for name, path in files.items()}
        self._check({*files, *superseded})  # again, since the work may have taken hours
        old = self._written()
        old |= {name: [_digest(self._root / name)] for name in superseded if (self._root / name).is_file()}
        both = {name: old.get(name, []) + new.get(name, []) for name in old | new}
        self._write_record(both, notes, scratch)
        for name in sorted(files, key=lambda name: Path(name).name in MOVED_LAST):
            (self._root / name).parent.mkdir(parents=True, exist_ok=True)
            files[name].replace(self._root / name)
        if not self.adds:
            for name in old.keys() - new.keys():
                if _is_unchanged(self._root / name, old[name]) and not self._is_one_of(name, new):
                    self._remove(name)
        self._write_record(old | new if self.adds else new, notes, scratch)

    def _is_one_of(self, name: str, others: Iterable[str]) -> bool:
        """Where the file system ignores case, `A.eaf` is the `a.eaf` that was just written."""
        path = self._root / name
        namesakes = (self._root / other for other in others if other.casefold() == name.casefold())
        return any(map(path.samefile, namesakes))

    def _remove(self, name: str) -> None:
        (self._root / name).unlink(missing_ok=True)
        with suppress(OSError):  # at the first folder that holds more
            for folder in Path(name).parents[:-1]:
                (self._root / folder).rmdir()

    def _write_record(self, digests: dict[str, list[str]], notes: Notes, scratch: Path) -> None:
        record = _Record(command=self.command, digests=dict(sorted(digests.items())), notes=dict(notes))
        (scratch / "record").write_text(record.model_dump_json(indent=1), "utf-8")
        _on_disk(scratch / "record").replace(self._record_path)

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        """A locked, hidden folder on the output's own disk. Those of killed runs are cleared: they may hold footage."""
        self._root.mkdir(parents=True, exist_ok=True)
        for draft in self._root.glob(f"{DRAFT_PREFIX}*/draft"):
            with suppress(OSError):  # it is locked, so its run goes on
                with FileLock(draft.with_name("lock"), timeout=0):
                    shutil.rmtree(draft)
                shutil.rmtree(draft.parent)
        scratch = Path(tempfile.mkdtemp(prefix=DRAFT_PREFIX, dir=self._root))
        try:
            with FileLock(scratch / "lock"):
                (scratch / "draft").mkdir()
                yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def expanded(place: str | os.PathLike[str]) -> Path:
    """`place`, with a leading `~` as the home folder."""
    return Path(os.path.expanduser(place))  # noqa: PTH111  (Path's own raises for a name such as "~draft.csv")


def is_read_only(path: Path) -> bool:
    """Whether the file at `path` is marked so. A rename would replace it all the same, and so may an administrator."""
    return not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK))


def notes_on(place: str | os.PathLike[str]) -> dict[str, Any]:
    """What was noted with the file or folder at `place`, even if it was edited since, or copied within its folder."""
    path = Path(os.path.realpath(expanded(place)))
    if path.is_dir():
        records = map(_read_record, sorted(path.glob(MARKER.format(purpose="*"))))
        return next((record.notes for record in records if record and record.notes), {})
    if record := _read_record(path.with_name(FILE_RECORD.format(name=path.name))):
        return record.notes
    for record in map(_read_record, sorted(path.parent.glob(FILE_RECORD.format(name="*")))):
        if record and record.notes and any(_is_unchanged(path, digests) for digests in record.digests.values()):
            return record.notes
    return {}


def files_of(catalogue: "Catalogue") -> Iterator[Path]:
    """The recordings' files, as `inputs`. They are looked for only if something is in an output's way."""
    for kinds in catalogue.recordings.values():
        for located in kinds.values():
            yield from (one.found.path for one in located)


def _files_in(inputs: object) -> Iterator[Path]:
    if isinstance(inputs, str | os.PathLike):
        path = expanded(inputs)
        yield from filter(Path.is_file, path.rglob("*") if path.is_dir() else [path])
    elif isinstance(inputs, list | tuple | Iterator):
        for one in inputs:
            yield from _files_in(one)


def _check_writable(folder: Path, shown: Path) -> None:
    """By trying, since permission bits say nothing of a read-only disk or a network share."""
    try:
        nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
        if not nearest.is_dir():
            raise InputError(f"{shown}: {nearest.name} is a file, where a folder is needed; choose a new name")
        tempfile.TemporaryFile(prefix=SCRATCH_PREFIX, dir=nearest).close()
    except OSError as error:
        raise InputError(f"{shown}: nothing can be written there ({error.strerror}); choose another place") from error


def _read_record(path: Path) -> _Record | None:
    with suppress(OSError, ValidationError):
        return _Record.model_validate_json(path.read_bytes())
    return None


def _is_unchanged(path: Path, digests: list[str]) -> bool:
    return bool(digests) and path.is_file() and not path.is_symlink() and _digest(path) in digests


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _identity(path: Path) -> tuple[int, int]:
    """The same for each of a file's names."""
    status = path.stat()
    return status.st_dev, status.st_ino


def _on_disk(path: Path) -> Path:
    with path.open("r+b") as file:  # a full disk or a power cut may only show now
        os.fsync(file.fileno())
    return path
