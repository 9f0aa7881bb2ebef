"""A class keeps its key, whatever order and company it comes in."""

import random


def test_no_key_ever_passes_to_another_class(qgis):
    from pixeluq.ui.dock.labelling.choices import assign_keys

    stream, names, owners, seen = random.Random(0), [f"c{one}" for one in range(14)], [], {}
    for _ in range(200):
        offered = stream.sample(names, stream.randint(0, 8))
        keys, owners = assign_keys(owners, dict.fromkeys(offered, ()))
        assert sorted(keys) == sorted(offered)
        assert all(seen.setdefault(name, key) == key for name, key in keys.items())
    assert len(set(seen.values())) == len(names)


def test_a_renamed_class_inherits_its_key_and_a_new_one_takes_a_free_key(qgis):
    from pixeluq.ui.dock.labelling.choices import assign_keys

    classes = {"crop": (), "woods": {"oak", "pine"}, "lake": {"water"}}
    keys, owners = assign_keys(["water", "pine", "", "oak"], classes)
    assert list(keys.items()) == [("lake", "1"), ("woods", "2"), ("crop", "3")]
    assert owners == ["water", "pine", "crop", "oak"]
