"""Named arrays in NumPy, HDF5, safetensors or MATLAB files. Nothing is ever unpickled."""

import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy
from numpy.lib.npyio import NpzFile
from numpy.typing import ArrayLike

from halfseen.core import limits
from halfseen.core.atomic import written_whole
from halfseen.core.blocks import IN_MEMORY_BYTES, blocks, joined
from halfseen.core.errors import InputError
from halfseen.formats.reading import check_unpacked, reading

MOST_DEFLATED = 1032  # the best that zlib can compress


class Stored(NamedTuple):
    shape: tuple[int, ...]
    load: Callable[[], np.ndarray]

    def values(self) -> np.ndarray:
        limits.ARRAY_BYTES.check(4 * np.prod(self.shape, dtype=float))
        values = self.load()
        if values.dtype.kind not in "fiub":
            raise TypeError(values.dtype)
        return values


@contextmanager
def opened(path: Path, wanted: str) -> Iterator[dict[str, Stored]]:
    with path.open("rb") as file:
        is_hdf5 = path.suffix.lower() in (".h5", ".hdf5") or file.read(10) == b"MATLAB 7.3"
    opener = (
        _hdf5
        if is_hdf5
        else {".npz": _npz, ".safetensors": _safetensors, ".mat": _matlab}.get(path.suffix.lower(), _npy)
    )
    with reading(path, wanted, Exception), opener(path) as arrays:  # each library has its own errors
        yield arrays


def write_npy(file: IO[bytes], values: np.ndarray) -> None:
    header = {"descr": npy.dtype_to_descr(values.dtype), "fortran_order": False, "shape": values.shape}
    npy.write_array_header_1_0(file, header)
    for block in (values[rows] for rows in blocks(values)) if values.ndim else [values]:
        file.write(block.tobytes())


def write_npz(path: Path, arrays: Mapping[str, ArrayLike]) -> None:
    with written_whole(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                write_npy(member, np.asarray(values))


def read_member(file: NpzFile, name: str) -> np.ndarray:
    """A large one is unpacked to a temporary file, not into memory."""
    assert file.zip
    if file.zip.getinfo(f"{name}.npy").file_size <= IN_MEMORY_BYTES:
        return file[name]
    with tempfile.TemporaryFile() as copy, file.zip.open(f"{name}.npy") as member:
        shape, is_fortran, kind = _header(member)
        if kind.hasobject:
            raise TypeError(kind)
        shutil.copyfileobj(member, copy)
        return np.asarray(np.memmap(copy, kind, "r", shape=shape, order="F" if is_fortran else "C"))


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    return (npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0)(file)


@contextmanager
def _npy(path: Path) -> Iterator[dict[str, Stored]]:
    values = np.load(path, mmap_mode="r")
    yield {"": Stored(values.shape, lambda: np.array(values, copy=values.nbytes <= IN_MEMORY_BYTES))}


@contextmanager
def _npz(path: Path) -> Iterator[dict[str, Stored]]:
    check_unpacked(path, limits.ARRAY_BYTES)
    with np.load(path) as file:
        shapes = {name: _header(file.zip.open(f"{name}.npy"))[0] for name in file}
        yield {name: Stored(shape, partial(read_member, file, name)) for name, shape in shapes.items()}


@contextmanager
def _hdf5(path: Path) -> Iterator[dict[str, Stored]]:
    import h5py

    arrays = {}

    def copied(item: Any) -> np.ndarray:
        return joined(item[rows] for rows in blocks(item)) if item.dtype.kind in "fiub" else item[:]

    def note(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and item.shape:
            turned = path.suffix.lower() == ".mat"  # MATLAB stores its axes in reverse
            arrays[name] = Stored(item.shape[:: -1 if turned else 1], lambda: item[:].T if turned else copied(item))

    with h5py.File(path) as file:
        file.visititems(note)
        yield arrays


@contextmanager
def _safetensors(path: Path) -> Iterator[dict[str, Stored]]:
    from safetensors import safe_open

    def load(name: str) -> np.ndarray:
        if file.get_slice(name).get_dtype() == "BF16":
            raise InputError("NumPy has no bfloat16; save the array as float32 or float16")
        return np.asarray(file.get_tensor(name))

    with safe_open(path, "numpy") as file:
        yield {name: Stored(tuple(file.get_slice(name).get_shape()), partial(load, name)) for name in file.keys()}  # noqa: SIM118


@contextmanager
def _matlab(path: Path) -> Iterator[dict[str, Stored]]:
    from scipy.io import loadmat, whosmat

    if (
        path.stat().st_size * MOST_DEFLATED > limits.ARRAY_BYTES.most
    ):  # listing the arrays costs as much as loading them
        limits.ARRAY_BYTES.check(sum(4 * np.prod(shape, dtype=float) for _, shape, _ in whosmat(path)))
    loaded = {name: values for name, values in loadmat(path).items() if isinstance(values, np.ndarray)}
    yield {name: Stored(values.shape, partial(np.asarray, values)) for name, values in loaded.items()}
