"""The keys of the Label tab, which work on the map too."""

from __future__ import annotations

import string
from collections.abc import Collection, Mapping, Sequence

from qgis.PyQt.QtCore import QEvent, QObject, Qt, pyqtSignal

_CLASS_KEYS = "1234567890" + string.ascii_uppercase
_COMMANDS = {
    Qt.Key.Key_Right: "skip",
    Qt.Key.Key_Space: "skip",
    Qt.Key.Key_Left: "back",
    Qt.Key.Key_Backspace: "back",
    Qt.Key.Key_Delete: "clear",
    Qt.Key.Key_Plus: "new",
    Qt.Key.Key_Question: "unsure",
    Qt.Key.Key_Minus: "unsure",
}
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

    #: The name of a class.
    chosen = pyqtSignal(str)
    skip, back, clear = pyqtSignal(), pyqtSignal(), pyqtSignal()
    new, unsure = pyqtSignal(), pyqtSignal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        #: The class of each key's code.
        self.classes: dict[int, str] = {}

    def eventFilter(self, _watched: QObject, event: QEvent) -> bool:
        kinds = QEvent.Type.KeyPress, QEvent.Type.KeyRelease, QEvent.Type.ShortcutOverride
        if event.type() not in kinds or event.modifiers() & _OTHERS_MODIFIERS:
            return False
        if event.key() not in (*self.classes, *_COMMANDS):
            return False
        event.accept()
        command = _COMMANDS.get(event.key())
        # A key that is held down would label points unseen.
        if event.type() == QEvent.Type.KeyPress and (
            command in ("skip", "back") or not event.isAutoRepeat()
        ):
            if command:
                getattr(self, command).emit()
            else:
                self.chosen.emit(self.classes[event.key()])
        return True
