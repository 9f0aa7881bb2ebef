"""What is stored changes only with the format's version."""

from __future__ import annotations

import json
import typing
from dataclasses import dataclass, fields

import numpy as np
import pytest
from support import ROOT

from uq_core.arrays import Array
from uq_core.results.codec import Format, Record
from uq_core.results.locator import LOCATOR_FORMAT
from uq_core.results.model_format import MODEL_FORMAT

SCHEMAS = ROOT / "tests" / "released" / "schemas"


def written(hint):
    """A type as it is on disk, whatever the classes and fields are called."""
    arguments = typing.get_args(hint)
    if hint == Array:
        return "array"
    if type(None) in arguments:
        return {"optional": written(arguments[0])}
    if typing.get_origin(hint) is tuple:
        return ["..." if one is ... else written(one) for one in arguments]
    return hint.__name__ if hint in (int, float, str, bool) else "record"


def schema():
    return {
        form.noun: sorted(
            (
                {"": record.kind, **{key: written(hint) for key, hint in record.types.items()}}
                for record in form.records
            ),
            key=json.dumps,
        )
        for form in (MODEL_FORMAT, LOCATOR_FORMAT)
    }


def test_the_schema_is_that_of_its_version():
    assert MODEL_FORMAT.version == LOCATOR_FORMAT.version
    released = json.loads((SCHEMAS / f"format-{MODEL_FORMAT.version}.json").read_text())
    assert schema() == released, "add an upgrade, and this version's schema and fixtures"


@pytest.mark.parametrize("form", [MODEL_FORMAT, LOCATOR_FORMAT], ids=lambda form: form.noun)
def test_every_field_has_a_key_and_every_earlier_version_an_upgrade(form):
    for record in form.records:
        assert sorted(record.fields.values()) == sorted(one.name for one in fields(record.of))
    assert list(form.upgrades) == list(range(1, form.version))


@dataclass
class Before:
    counts: Array
    limit: int | None


@dataclass
class After:
    tallies: Array
    limits: tuple[int, ...]


BEFORE = Format("model", Before, [Record(Before, "counts limit")])


@pytest.mark.parametrize("limit", [None, 7])
@pytest.mark.parametrize("dtype", ["f4", "f8", ">f8", "i2", "i8", "u1", "?"])
def test_arrays_keep_their_type_and_optional_numbers_their_value(dtype, limit):
    counts = np.array([[0, 1], [1, 100]]).astype(dtype)
    loaded = BEFORE.loads(BEFORE.dumps(Before(counts, limit)), "m")
    np.testing.assert_array_equal(loaded.counts, counts)
    assert (loaded.counts.dtype.name, loaded.limit) == (counts.dtype.name, limit)


def test_a_field_may_be_renamed_and_upgrades_run_in_turn():
    upgrades = {
        1: lambda old: {"counts": old["counts"], "limits": [old["limit"]]},
        2: lambda old: {**old, "limits": [0, *old["limits"]]},
    }
    after = Format("model", After, [Record(After, "counts=tallies limits")], upgrades)
    loaded = after.loads(BEFORE.dumps(Before(np.arange(3), 7)), "m")
    assert (loaded.tallies.tolist(), loaded.limits) == ([0, 1, 2], (0, 7))
    assert after.loads(after.dumps(loaded), "m").limits == (0, 7)
