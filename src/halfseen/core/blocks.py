"""Arrays as long as a recording, in bounded memory. A large one is a map of a file, worked on a block at a time."""

import mmap
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from tempfile import SpooledTemporaryFile

import numpy as np

BLOCK_BYTES = 2**22
IN_MEMORY_BYTES = 2**24
OPEN_FILES = 10_240  # each map keeps its file open, and macOS starts a program with room for 256

if sys.platform != "win32":
    import resource

    with suppress(ValueError):
        _soft, _hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(_soft, min(_hard, OPEN_FILES)), _hard))


class Spool:
    """Rows, added at the end. They move to a temporary file once they are many."""

    def __init__(self) -> None:
        self._file, self._rows = SpooledTemporaryFile(IN_MEMORY_BYTES), 0  # noqa: SIM115

    def add(self, rows: np.ndarray) -> None:
        self._file.write(rows.tobytes())
        self._rows = self._rows + len(rows)
        self._kind = rows.dtype
        self._shape = rows.shape[1:]

    def finished(self) -> np.ndarray:
        with self._file as file:
            size = file.tell()
            file.seek(0)
            if size > IN_MEMORY_BYTES:
                return np.asarray(np.memmap(file, self._kind, "r", shape=(self._rows, *self._shape)))
            return np.ndarray((self._rows, *self._shape), self._kind, bytearray(file.read()))


def joined(parts: Iterable[np.ndarray]) -> np.ndarray:
    spool = Spool()
    for part in parts:
        spool.add(part)
    return spool.finished()


def blocks(*arrays: np.ndarray, count: int | None = None) -> Iterator[slice]:
    """Runs of the arrays' rows, or of a `count` of steps that are drawn evenly from them. There is at least one."""
    count = len(arrays[0]) if count is None else count
    size = max(1, BLOCK_BYTES * count // max(1, sum(array.nbytes for array in arrays)))
    for first in range(0, count or 1, size):
        yield slice(first, min(first + size, count))
        release(*arrays)


def by_blocks(work: Callable[..., np.ndarray], *arrays: np.ndarray) -> np.ndarray:
    """`work(*arrays)`, for work that takes each row by itself."""
    if sum(array.nbytes for array in arrays) <= BLOCK_BYTES:
        return work(*arrays)
    return joined(work(*(array[rows] for array in arrays)) for rows in blocks(*arrays))


def release(*arrays: object) -> None:
    """Give back the memory of whatever has been read from those that are maps. It is read again when needed."""
    for owner in arrays:
        while isinstance(owner, np.ndarray):
            owner = owner.base
        if isinstance(owner, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
            owner.madvise(mmap.MADV_DONTNEED)
