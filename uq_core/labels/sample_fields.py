"""The fields by which review points carry their design. A shapefile keeps ten letters of a name."""

#: Empty, for the label: a class's name or its code.
REFERENCE = "reference"
#: The label of a point that was looked at, and whose class could not be told.
CANNOT_TELL = "cannot tell"
#: How the points were picked: RANDOM or UNCERTAIN.
DESIGN = "design"
RANDOM, UNCERTAIN = "random", "uncertain"
#: A point's number, and what the map said there.
POINT, CATEGORY, NAME = "point", "category", "name"
#: A point's stratum, and the size of that whole stratum.
STRATUM, STRATUM_PIXELS, STRATUM_HECTARES = "stratum", "stratum_px", "stratum_ha"
#: What a point stands for, if every point is labelled.
WEIGHT_PIXELS, WEIGHT_HECTARES = "weight", "weight_ha"
