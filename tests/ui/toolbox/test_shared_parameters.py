"""A field added to a record of settings reaches every algorithm that takes the record."""

import pytest
from qgis.core import QgsApplication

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
