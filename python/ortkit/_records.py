"""What sessions and bindings say about themselves. The native module fills these by position."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class ValueSpec:
    """What a model declares about an input or output. `str` gives its type, as in "float32[batch, 3]".

    Attributes:
        dtype: NumPy's name for a tensor's elements or a map's keys, such as "float32" or "str".
        shape: For each dimension its size, its name or None. None if the rank is unknown.
        inner: A sequence's items or a map's values.
        optional: Whether the value may be None.
    """

    name: str
    kind: Literal["none", "tensor", "sequence", "map"]
    dtype: str | None
    shape: tuple[int | str | None, ...] | None
    inner: ValueSpec | None
    optional: bool
    _text: str = field(repr=False, compare=False)

    def __str__(self) -> str:
        return self._text


@dataclass(frozen=True)
class Metadata:
    """What a model file says about itself. `opsets` is by domain, and the standard one is "ai.onnx"."""

    producer: str
    producer_version: str
    graph_name: str
    domain: str
    description: str
    version: int
    ir_version: int
    opsets: dict[str, int]
    custom: dict[str, str]
    graph_description: str


@dataclass(frozen=True)
class RuntimeInfo:
    """The ONNX Runtime library that a session uses."""

    path: Path
    version: str


@dataclass(frozen=True)
class PlacedNode:
    """A node and its backend. `shape_arithmetic` is on the CPU, and reads only shapes and constants."""

    name: str
    op: str
    backend: str
    shape_arithmetic: bool


@dataclass(frozen=True)
class Placement:
    """Where a session's nodes run, those inside If and Loop included.

    Attributes:
        counts: The number of nodes on each backend, after optimisation.
        nodes: Those nodes, or the model file's if one backend holds them all.
    """

    counts: dict[str, int]
    nodes: tuple[PlacedNode, ...] = field(repr=False)


@dataclass(frozen=True)
class MemoryUse:
    """The bytes that a session holds on one device: taken from the system, in use now, and at most."""

    device: str
    held: int
    in_use: int
    peak: int


@dataclass(frozen=True)
class Replay:
    """Whether a binding's last run was replayed as one CUDA graph, and if not, why."""

    active: bool
    reason: str
