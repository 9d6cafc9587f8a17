"""A query's stages, as values that compare and hash."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Node:
    """An operator. A `Read` takes the rows of the stage that it `reads`."""

    name: str
    text: str
    columns: tuple[str, ...] = ()
    rows: float | None = None
    notes: tuple[str, ...] = ()
    reads: int | None = None
    children: tuple[Node, ...] = ()

    def walk(self) -> Iterator[Node]:
        """This node and all below it in its stage, each before its children."""
        left = [self]
        while left:
            node = left.pop()
            yield node
            left += reversed(node.children)


@dataclass(frozen=True)
class Stage:
    """The part of a plan between exchanges."""

    number: int
    tasks: int
    on_head: bool
    top: Node


@dataclass(frozen=True)
class Plan:
    """The stages from the head down. A plan that DuckDB keeps is one stage of its own operators."""

    stages: tuple[Stage, ...]

    def walk(self) -> Iterator[Node]:
        """The nodes of all stages."""
        for stage in self.stages:
            yield from stage.top.walk()

    def to_json(self) -> str:
        """As `EXPLAIN (FORMAT json)` gives it."""
        return json.dumps(self.stages, default=_fields)

    @staticmethod
    def from_json(text: str) -> Plan:
        """Reads what `to_json` or `EXPLAIN (FORMAT json)` gave."""
        match json.loads(text, object_hook=_part):
            case [Node() as top]:
                return Plan((Stage(0, 1, True, top),))
            case [*stages] if stages and all(isinstance(stage, Stage) for stage in stages):
                return Plan(tuple(stages))
        raise ValueError("This isn't the JSON of a plan")


def _fields(part: Stage | Node) -> dict[str, object]:
    if isinstance(part, Node):
        return vars(part)
    place = {"stage": part.number, "tasks": part.tasks, "on_head": part.on_head}
    return {"name": "Stage", **place, "children": [part.top]}


def _part(fields: dict[str, Any]) -> object:
    match fields:
        case {"stage": number, "tasks": tasks, "on_head": on_head, "children": [top]}:
            return Stage(number, tasks, on_head, top)
        case {"name": name, "children": children, "extra_info": details}:
            notes = tuple(f"{key}: {value}" for key, value in details.items())
            return Node(name.strip(), name.strip(), notes=notes, children=tuple(children))
        case {"name": name, "text": text, "columns": columns, "notes": notes, "children": children}:
            rows, reads = fields.get("rows"), fields.get("reads")
            return Node(name, text, tuple(columns), rows, tuple(notes), reads, tuple(children))
    return fields
