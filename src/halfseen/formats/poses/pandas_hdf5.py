"""A table of numbers that pandas saved as HDF5, with columns named on several levels. Nothing is ever unpickled."""

import pickletools
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from halfseen.core import limits

Column = tuple[str, ...]  # its name on each level


class Table(NamedTuple):
    rows: np.ndarray  # the index
    columns: list[Column]
    values: np.ndarray  # rows x columns


def holds_table(datasets: Collection[str]) -> bool:
    """Whether a file with these `datasets` holds such a table."""
    return _group_among(datasets) is not None


def read(path: Path) -> Table:
    """The first table in the file at `path`, in either of pandas' formats."""
    import h5py

    with h5py.File(path) as file:
        datasets: list[str] = []
        file.visit(datasets.append)
        group = file[_group_among(datasets)]
        limits.ARRAY_BYTES.check(sum(getattr(member, "nbytes", 0) for member in group.values()))
        return _appendable(group["table"]) if "table" in group else _fixed(group)


def _group_among(datasets: Collection[str]) -> str | None:
    parts = (name.rpartition("/") for name in datasets)
    return next((group for group, _, leaf in parts if group and leaf in ("table", "block0_items_level1")), None)


def _appendable(table: Any) -> Table:
    records = table[:]
    blocks = [name for name in table.dtype.names if name.startswith("values_block_")]
    columns = [column for block in blocks for column in _tuples_in(bytes(table.attrs[f"{block}_kind"]))]
    return Table(records["index"], columns, np.column_stack([records[block] for block in blocks]))


def _fixed(group: Any) -> Table:
    columns: list[Column] = []
    values = []
    for block in range(group.attrs["nblocks"]):
        items = f"block{block}_items"
        levels = [
            np.char.decode(group[f"{items}_level{level}"][:], "utf-8")[group[f"{items}_label{level}"][:]].tolist()
            for level in range(group.attrs[f"{items}_nlevels"])
        ]
        columns += zip(*levels, strict=True)
        values.append(group[f"block{block}_values"][:])
    rows = group["axis1"][:] if "axis1" in group else np.array([], str)  # else it has several levels, of names
    return Table(rows, columns, np.column_stack(values))


def _tuples_in(pickled: bytes) -> list[Column]:
    """The tuples of strings in a pickled list of them. Its instructions are only listed, never carried out."""
    tuples = []
    strings: list[str] = []  # since the last tuple
    remembered: dict[Any, str] = {}
    latest = None  # the string that the last instruction gave
    for instruction, argument, _ in pickletools.genops(pickled):
        if instruction.name == "PUT" and latest is not None:
            remembered[argument] = latest
        elif instruction.name == "TUPLE":
            tuples.append(tuple(strings))
            strings = []
        latest = argument if instruction.name in ("UNICODE", "STRING") else None
        if instruction.name == "GET":
            latest = remembered.get(argument)
        if latest is not None:
            strings.append(latest)
    return tuples
