"""Named arrays in NumPy, HDF5, safetensors or MATLAB files. Nothing is ever unpickled."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from halfseen.core import limits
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


@contextmanager
def _npy(path: Path) -> Iterator[dict[str, Stored]]:
    values = np.load(path, mmap_mode="r")
    yield {"": Stored(values.shape, lambda: np.asarray(values) if values.nbytes > 2**24 else np.array(values))}


@contextmanager
def _npz(path: Path) -> Iterator[dict[str, Stored]]:
    check_unpacked(path, limits.ARRAY_BYTES)
    with np.load(path) as file:

        def shape(name: str) -> tuple[int, ...]:
            with file.zip.open(f"{name}.npy") as member:
                short = np.lib.format.read_magic(member) == (1, 0)
                return (np.lib.format.read_array_header_1_0 if short else np.lib.format.read_array_header_2_0)(member)[
                    0
                ]

        yield {name: Stored(shape(name), partial(file.get, name)) for name in file}


@contextmanager
def _hdf5(path: Path) -> Iterator[dict[str, Stored]]:
    import h5py

    arrays = {}

    def note(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and item.shape:
            turned = path.suffix.lower() == ".mat"  # MATLAB stores its axes in reverse
            arrays[name] = Stored(item.shape[:: -1 if turned else 1], lambda: item[:].T if turned else item[:])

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
