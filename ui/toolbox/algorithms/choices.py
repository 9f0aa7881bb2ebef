"""The algorithms that weigh a number of categories, or an added source."""

from qgis.core import QgsProcessingOutputNumber as Number
from qgis.core import QgsProcessingOutputString

from ....uq_core.mapping.outputs import SOURCE_EFFECT
from ....uq_core.parameters.settings import CHOOSING, EXACT, FOR_MAPPING, MAX_CATEGORIES, RANKING
from .. import define, shared
from ..base import Algorithm

_QUESTION = "5. Which settings and sensors help?"


class ChooseCategories(Algorithm):
    JOB = "choose_categories"
    TITLE = "Choose the number of categories"
    GROUP = _QUESTION
    BASIC = "INPUT MORE_BANDS ADDED MAX_CATEGORIES"
    TAGS = "k, bic, icl, stability, cluster"
    HELP = (
        "Tries each number of categories on an image, and recommends one.",
        "BIC finds the true number where there is one. On most real scenes it just keeps "
        "falling; the recommendation is then the number that fits well and that the replicates "
        "agree on best. The log and the report say how clear the choice is.",
    )
    DEFINITIONS = (
        *shared.SOURCES,
        MAX_CATEGORIES,
        *shared.AREA,
        *define.settings(CHOOSING, without=["categories", *FOR_MAPPING]),
        define.table_output("TABLE", "Evidence", "BIC, ICL and stability for each number."),
        *shared.report("The same as charts, with the recommendation.", on=True),
        Number("RECOMMENDED", "Recommended number of categories"),
        QgsProcessingOutputString("CLARITY", "How clear that is: clear, fair or weak"),
    )


class RankSources(Algorithm):
    JOB = "rank_sources"
    TITLE = "Rank added sources"
    GROUP = _QUESTION
    BASIC = "INPUT MORE_BANDS ADDED REFERENCE FIELD CATEGORIES"
    TAGS = "sensor, value, lidar, sar, compare, control"
    HELP = (
        "Tells whether a sensor was worth adding.",
        "Each added source is tried with the image on its own, beside a control: the same source "
        "with its pixels shuffled. Noise changes a map too, so without a reference this reports "
        "change only. With one, sources are ranked by how much better the map agrees with "
        "labels that were held out.",
    )
    DEFINITIONS = (
        *shared.SOURCES,
        *shared.labels("REFERENCE", "REFERENCE_RASTER", "Reference"),
        *define.settings(RANKING, without=FOR_MAPPING),
        *shared.AREA,
        define.table_output("TABLE", "Sources", "A row for each added source."),
        *shared.report("The findings in words, and each source beside its control.", on=True),
    )


class SourceEffect(Algorithm):
    JOB = "source_effect"
    TITLE = "Map what the added source changed"
    GROUP = _QUESTION
    BASIC = "RESULT"
    TAGS = "kl, lidar, sensor, difference, without"
    HELP = (
        "Gives a result's maps without its added source, and what that source changed for each "
        "category.",
        "Nothing is fitted again. Rasters with a band for each category show the first: choose "
        "another under Symbology. These maps show change, not worth; for that, see Rank added "
        "sources.",
    )
    DEFINITIONS = (
        shared.RESULT,
        *shared.RELOCATED,
        EXACT,
        *shared.maps(
            SOURCE_EFFECT, on=("BASE_ENTROPY", "BASE_STD", "PROBABILITY_CHANGE", "KL_BY_CATEGORY")
        ),
    )
