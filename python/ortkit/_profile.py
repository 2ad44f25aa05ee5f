from __future__ import annotations

import json
import os
from dataclasses import dataclass

from . import _native
from ._values import shape_of


@dataclass(frozen=True)
class ShapeRange:
    """The shapes that one input may take, dimension by dimension. `opt` is the one to be fastest at."""

    min: tuple[int, ...]
    opt: tuple[int, ...]
    max: tuple[int, ...]


@dataclass(frozen=True)
class ShapeProfile:
    """The shapes that a model's inputs take, which TensorRT must know before it builds an engine.

    `Session.recorded_profile` makes one from real runs. Give it as `Backend("tensorrt", profile=...)`.
    """

    inputs: dict[str, ShapeRange]

    @staticmethod
    def load(file: str | os.PathLike[str]) -> ShapeProfile:
        """Reads what `save` wrote."""
        return _native.load_profile(file)

    @staticmethod
    def convert(text: str | bytes, model: str | os.PathLike[str]) -> ShapeProfile:
        """Reads ours, Paddle's shape range file, PaddleOCR's inference.yml or trtexec's arguments.

        The result is checked against the model.
        """
        return _native.convert_profile(text.encode() if isinstance(text, str) else text, model)

    def save(self, file: str | os.PathLike[str]) -> None:
        """Writes JSON, whole or not at all."""
        _native.save_profile(self._ranges(), file)

    def _ranges(self) -> dict[str, list[list[int]]]:
        return {name: [shape_of(r.min), shape_of(r.opt), shape_of(r.max)] for name, r in self.inputs.items()}

    def _json(self) -> str:
        inputs = {
            name: dict(zip(["min", "opt", "max"], r, strict=True)) for name, r in self._ranges().items()
        }
        return json.dumps({"version": 1, "inputs": inputs})
