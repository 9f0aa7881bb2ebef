import numpy as np

import uq_core
from harness.synthetic import CLASSES, CROP, ROOF, make_place


def test_the_synthetic_scene_shows_what_each_layer_is_for():
    place = make_place()
    maps = uq_core.classify_arrays(place.photo, place.height, uq_core.Settings(len(CLASSES), 40))
    entropy, std = maps["ENTROPY"], maps["STD"]
    ploughed = (place.classes == CROP) & (np.indices(std.shape)[1] > 243)
    assert np.median(std[ploughed]) > 0.2
    assert np.mean((entropy > 0.4) & (std < 0.15)) > 0.01
    assert np.median(entropy[place.classes == ROOF]) < 0.01
    assert np.mean(maps["KL"] > 3) > 0.1
