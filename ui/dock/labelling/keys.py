"""The keys of the Label tab, which work on the map too."""

from __future__ import annotations

import string
from collections.abc import Callable, Collection, Mapping, Sequence

from qgis.PyQt.QtCore import QEvent, QObject, Qt

_CLASS_KEYS = "1234567890" + string.ascii_uppercase
Keys = tuple[Qt.Key, ...]
_Key = Qt.Key
SKIP, BACK = (_Key.Key_Right, _Key.Key_Space), (_Key.Key_Left, _Key.Key_Backspace)
CLEAR, NEW, UNSURE = (_Key.Key_Delete,), (_Key.Key_Plus,), (_Key.Key_Question, _Key.Key_Minus)
# Not Shift, which a French keyboard needs for its digits.
_OTHERS_MODIFIERS = (
    Qt.KeyboardModifier.ControlModifier
    | Qt.KeyboardModifier.AltModifier
    | Qt.KeyboardModifier.MetaModifier
)


def assign_keys(
    owners: Sequence[str], classes: Mapping[str, Collection[str]]
) -> tuple[dict[str, str], list[str]]:
    """Each class's key, in the order of the keys, and the keys' owners from now on.

    Args:
        owners: the name that each key has stood for, or "" if it is free.
        classes: each class's earlier names, whose key it inherits.
    """
    owners = list(owners)
    places = {name: owners.index(name) for name in classes if name in owners}
    for name in [one for one in classes if one not in places]:
        free = [at for at in range(len(owners)) if at not in places.values()]
        inherited = [at for at in free if owners[at] in classes[name]]
        places[name] = [*inherited, *(at for at in free if not owners[at]), len(owners)][0]
        if not inherited:
            owners[places[name] : places[name] + 1] = [name]
    ordered = sorted(places, key=places.__getitem__)
    return {name: _CLASS_KEYS[places[name] : places[name] + 1] for name in ordered}, owners


class LabelKeys(QObject):
    """An event filter. It takes its keys before QGIS's own shortcuts, such as S for snapping."""

    def __init__(self, parent: QObject, commands: Mapping[Keys, Callable[[], None]]) -> None:
        super().__init__(parent)
        self._commands = {key: command for keys, command in commands.items() for key in keys}
        #: What chooses a class, by the code of its key.
        self.classes: dict[int, Callable[[], None]] = {}

    def eventFilter(self, _watched: QObject, event: QEvent) -> bool:
        kinds = QEvent.Type.KeyPress, QEvent.Type.KeyRelease, QEvent.Type.ShortcutOverride
        if event.type() not in kinds or event.modifiers() & _OTHERS_MODIFIERS:
            return False
        if (command := (self._commands | self.classes).get(event.key())) is None:
            return False
        event.accept()
        # A key that is held down would label points unseen.
        is_held = event.isAutoRepeat() and event.key() not in (*SKIP, *BACK)
        if event.type() == QEvent.Type.KeyPress and not is_held:
            command()
        return True
