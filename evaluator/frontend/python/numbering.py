"""Writes recorded steps as a LaunchList."""

from typing import Any

from .messages import Json
from .scratch import assign_berths
from .steps import Place, Step, Table, TensorMap


class Numbering:
    """Replaces each Place, TensorMap and Table by the indices that a LaunchList has for them."""

    def __init__(self, tensor_count: int, prepare: list[Step], timed: list[Step]) -> None:
        """`tensor_count` is the number of the scope's tensors, after which scratch is counted."""
        self._berths = assign_berths(prepare, timed)
        slots = dict.fromkeys(berth.slot for berth in self._berths.values())
        self._index_of = {slot: tensor_count + number for number, slot in enumerate(slots)}

        self._tensor_maps: list[Json] = []
        self._tables: list[Json] = []

        self.launch_list: Json = {
            "scratch": [
                {"name": f"scratch_{number}", "bytes": str(slot.bytes)}
                for number, slot in enumerate(slots)
            ],
            "prepare": [self._apply(step.fields) for step in prepare],
            "steps": [self._apply(step.fields) for step in timed],
            "tensor_maps": self._tensor_maps,
            "tables": self._tables,
        }

    def _apply(self, value: Any) -> Any:
        if isinstance(value, Place):
            return self._place(value)
        if isinstance(value, TensorMap):
            return self._index_in(self._tensor_maps, value.fields)
        if isinstance(value, Table):
            return {"space": "SPACE_TABLE", "index": self._index_in(self._tables, value.fields)}

        if isinstance(value, dict):
            return {key: self._apply(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._apply(item) for item in value]
        return value

    def _place(self, place: Place) -> Json:
        allocation = place.allocation
        offset = str(place.offset)
        if allocation.variable is not None:
            return {"space": "SPACE_SYMBOL", "index": allocation.variable, "offset": offset}
        if allocation.index is not None:
            return {"index": allocation.index, "offset": offset}

        berth = self._berths[allocation]
        return {"index": self._index_of[berth.slot], "offset": str(berth.start + place.offset)}

    def _index_in(self, distinct: list[Json], fields: Json) -> int:
        numbered = self._apply(fields)
        if numbered not in distinct:
            distinct.append(numbered)
        return distinct.index(numbered)
