"""The layer panel: a group for each run and for one model's tiles, and which layers are ticked."""

from __future__ import annotations

from collections.abc import Collection
from itertools import chain

from qgis.core import QgsLayerTree, QgsLayerTreeGroup, QgsLayerTreeNode, QgsProject, QgsVectorLayer

#: On a group: the number of the run that it holds, counted within the project.
_NUMBER = "pixeluq/run"
#: On a group of tiles' runs.
_TILES = "pixeluq/tiles"
#: On a node that the dock has unticked, so that a project saved meanwhile can be put right.
_HIDDEN = "pixeluq/hidden"


def run_number(node: QgsLayerTreeNode | None) -> int:
    """0 for any node but a run's group."""
    return int(node.customProperty(_NUMBER, 0)) if node is not None else 0


def run_groups(root: QgsLayerTreeGroup) -> list[QgsLayerTreeGroup]:
    return [root] if run_number(root) else list(chain(*map(run_groups, root.findGroups())))


def group_of(root: QgsLayerTree, layer_id: str) -> QgsLayerTreeGroup | None:
    """The group of the run that a layer is in."""
    node = root.findLayer(layer_id)
    while node is not None and not run_number(node):
        node = node.parent()
    return node


def add_group(root: QgsLayerTree, parent: QgsLayerTreeGroup, title: str) -> QgsLayerTreeGroup:
    """A new run's group: above earlier runs, which fold up, and below vector layers."""
    earlier = run_groups(root)
    for group in earlier:
        group.setExpanded(False)
    number = max(map(run_number, earlier), default=0) + 1
    children = parent.children()
    place = next((at for at, node in enumerate(children) if not _is_vector(node)), len(children))
    group = parent.insertGroup(place, f"Run {number}: {title}")
    group.setCustomProperty(_NUMBER, number)
    return group


def tile_runs(run: QgsLayerTreeGroup | None) -> list[QgsLayerTreeGroup]:
    """All the runs in the group of tiles that a run is in, the latest first."""
    is_tile = run is not None and run.parent().customProperty(_TILES)
    return run_groups(run.parent()) if run is not None and is_tile else []


def group_of_tiles(run: QgsLayerTreeGroup, title: str) -> QgsLayerTreeGroup:
    """The group of tiles that a run is in. If it is in none, one is made around it."""
    if (parent := run.parent()).customProperty(_TILES):
        return parent
    group = parent.insertGroup(parent.children().index(run), title)
    group.setCustomProperty(_TILES, True)
    move_node(run, group, 0)
    return group


def move_node(node: QgsLayerTreeNode, group: QgsLayerTreeGroup, place: int) -> QgsLayerTreeNode:
    """Gives the clone that replaces the node. A run's group that is left empty is removed."""
    moved, parent = node.clone(), node.parent()
    group.insertChildNode(place, moved)
    parent.removeChildNode(node)
    if run_number(parent) and not parent.children():
        parent.parent().removeChildNode(parent)
    return moved


def show_alone(group: QgsLayerTreeGroup, layer_id: str) -> None:
    for node in group.findLayers():
        if not _is_vector(node):
            node.setItemVisibilityChecked(node.layerId() == layer_id)
            node.setExpanded(node.layerId() == layer_id)
    group.setItemVisibilityChecked(True)
    group.setExpanded(True)


def hide(layer_ids: Collection[str]) -> None:
    """Untick these layers for a while. One that the user has ticked again stays in view."""
    for node in QgsProject.instance().layerTreeRoot().findLayers():
        is_due = node.layerId() in layer_ids and not node.customProperty(_HIDDEN)
        if is_due and node.itemVisibilityChecked():
            node.setCustomProperty(_HIDDEN, True)
            node.setItemVisibilityChecked(False)


def restore_hidden() -> None:
    for node in QgsProject.instance().layerTreeRoot().findLayers():
        if node.customProperty(_HIDDEN):
            node.removeCustomProperty(_HIDDEN)
            node.setItemVisibilityChecked(True)


def reveal(layer_id: str) -> None:
    if (node := QgsProject.instance().layerTreeRoot().findLayer(layer_id)) is not None:
        node.removeCustomProperty(_HIDDEN)
        node.setItemVisibilityCheckedParentRecursive(True)


def _is_vector(node: QgsLayerTreeNode) -> bool:
    return QgsLayerTree.isLayer(node) and isinstance(node.layer(), QgsVectorLayer)
