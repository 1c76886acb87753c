"""The Python reference is whole and up to date."""

import inspect
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

import halfseen as hs

reference = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / "docs" / "make_reference.py")))
LISTED = {name: thing for things in reference.GROUPS.values() for name, thing in things.items()}
METHODS = {f"Model.{name}": one for name, one in inspect.getmembers(hs.Model, inspect.isroutine) if name[0] != "_"}


def test_the_page_is_not_stale():
    assert reference.PAGE.read_text("utf-8") == reference.page(), "run python docs/make_reference.py"


def test_every_public_name_is_listed():
    assert {f"hs.{name}" for name in dir(hs)} <= set(LISTED)


@pytest.mark.parametrize("name", LISTED | METHODS)
def test_each_parameter_and_result_is_described(name):
    thing = (LISTED | METHODS)[name]
    sections = reference.sections_of(thing)
    assert sections[""]
    assert set(reference.meanings_of(thing)) == {parameter.name for parameter in reference.parameters_of(thing)}
    if inspect.isroutine(thing) and inspect.signature(thing).return_annotation is not None:
        assert sections.keys() & {"Returns", "Yields"}
