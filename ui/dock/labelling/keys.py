"""The keys of the Label tab, which work on the map too."""

from __future__ import annotations

import string

from qgis.PyQt.QtCore import QEvent, QObject, Qt, pyqtSignal

#: The key of each class, in order.
CLASS_KEYS = "1234567890" + string.ascii_uppercase

_COMMANDS = {
    Qt.Key.Key_Right: "skip",
    Qt.Key.Key_Space: "skip",
    Qt.Key.Key_Left: "back",
    Qt.Key.Key_Backspace: "back",
    Qt.Key.Key_Delete: "clear",
    Qt.Key.Key_Plus: "new",
}
# Not Shift, which a French keyboard needs for its digits.
_OTHERS_MODIFIERS = (
    Qt.KeyboardModifier.ControlModifier
    | Qt.KeyboardModifier.AltModifier
    | Qt.KeyboardModifier.MetaModifier
)


class LabelKeys(QObject):
    """An event filter. It takes its keys before QGIS's own shortcuts, such as S for snapping."""

    #: The index of a class.
    chosen = pyqtSignal(int)
    skip, back, clear, new = pyqtSignal(), pyqtSignal(), pyqtSignal(), pyqtSignal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.classes = 0

    def eventFilter(self, _watched: QObject, event: QEvent) -> bool:
        kinds = QEvent.Type.KeyPress, QEvent.Type.KeyRelease, QEvent.Type.ShortcutOverride
        if event.type() not in kinds or event.modifiers() & _OTHERS_MODIFIERS:
            return False
        in_use = [ord(key) for key in CLASS_KEYS[: self.classes]]
        if event.key() not in (*in_use, *_COMMANDS):
            return False
        event.accept()
        if event.type() == QEvent.Type.KeyPress:
            if event.key() in _COMMANDS:
                getattr(self, _COMMANDS[event.key()]).emit()
            elif not event.isAutoRepeat():  # a key held down would label points unseen
                self.chosen.emit(in_use.index(event.key()))
        return True
