"""A field of a record of settings reaches every algorithm, and every parameter its job."""

import inspect

import pytest
from qgis.core import QgsApplication

import uq_core
from uq_core import Inputs, Learning, Settings
from uq_core.parameters import parameters_of

pytestmark = pytest.mark.usefixtures("project")


@pytest.mark.parametrize(
    ("algorithm", "records", "unused"),
    [
        ("classify", (Inputs, Settings), set()),
        ("choosecategories", (Inputs, Settings), {"CATEGORIES", "NEIGHBOURS", "EXACT"}),
        ("ranksources", (Inputs, Settings), {"NEIGHBOURS", "EXACT"}),
        ("supervisedclassify", (Inputs, Learning), set()),
        ("regress", (Inputs, Learning), {"NEIGHBOURS"}),
        ("apply", (Inputs,), set()),
    ],
)
def test_an_algorithm_lacks_only_the_fields_that_play_no_part_in_it(algorithm, records, unused):
    found = QgsApplication.processingRegistry().algorithmById(f"pixeluq:{algorithm}")
    declared = {one.name() for one in found.parameterDefinitions()}
    fields = {one.name for record in records for one in parameters_of(record).values()}
    assert fields - declared == unused


def test_every_parameter_is_an_argument_of_the_job_or_a_part_of_one():
    """Parameters reach a job by name, so one that was renamed there would be dropped silently."""
    from pixeluq.ui.toolbox.algorithms import define

    def names(*definitions):
        return {one.name() for one in definitions}

    parts = {
        "inputs": {"AFTER", *names(*define.SOURCES, *define.SECOND_DATE, *define.AREA)},
        "whereabouts": names(*define.RELOCATED),
        "settings": {one.name for one in parameters_of(Settings).values()},
        "learning": {one.name for one in parameters_of(Learning).values()},
        "training": {"FIELD", "TRAINING_RASTER", "TARGET"},
        "reference": {"FIELD", "REFERENCE_RASTER"},
        "model": {"RESULT"},
        "class_names": {"NAMES"},
        "probabilities": {"INPUT"},
    }
    jobs = {name.replace("_", ""): name for name in uq_core.__all__}
    for algorithm in QgsApplication.processingRegistry().providerById("pixeluq").algorithms():
        keywords = inspect.signature(getattr(uq_core, jobs[algorithm.name()])).parameters
        taken = {name for one in keywords for name in (one.upper(), *parts.get(one, ()))}
        inputs = [one for one in algorithm.parameterDefinitions() if not one.isDestination()]
        assert names(*inputs) - taken == set(), algorithm.name()
