from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from . import _native
from ._errors import Error, Finding, invalid_option
from ._hints import Unpack
from ._options import Backend, NativeOptions, Options, PathLike, absolute_list, settled


@dataclass(frozen=True)
class Diagnosis:
    """What a look at the machine's files shows. Only a load proves that a load will work.

    Attributes:
        findings: Every fault, root cause first.
        notes: What was assumed, or could not be checked.
        preloaded: The libraries that a session would open itself, because the loader would not find them.
    """

    findings: tuple[Finding, ...]
    notes: tuple[str, ...]
    preloaded: tuple[Path, ...]


def diagnose(backend: str | Backend, **options: Unpack[Options]) -> Diagnosis:
    """What stands between this process and a session on `backend`, given `runtime`, `search` and `preload`.

    It loads no library and starts no process, so no broken install can crash it.
    """
    chosen = backend if isinstance(backend, Backend) else Backend(backend)
    return _native.diagnose(chosen._native, NativeOptions(settled(options)).native)


def diagnose_library(file: PathLike, search: Iterable[PathLike] = ()) -> Diagnosis:
    """What keeps an ELF, PE or Mach-O file from loading. `search` leads the loader's path."""
    return _native.diagnose_library(file, absolute_list(search))


def explain(log: str | bytes | os.PathLike[str]) -> tuple[Finding, ...]:
    """The root cause in a log of ONNX Runtime, TensorRT or Paddle Inference. Empty if none is recognised.

    A `str` or `bytes` is the log itself. A `pathlib.Path` names a file of any size.
    """
    if not isinstance(log, os.PathLike):
        return _native.explain(
            log.encode(errors="replace") if isinstance(log, str) else bytes(memoryview(log))
        )
    if not os.access(log, os.R_OK):
        raise Error(
            [Finding("file-invalid", Path(log).name, f"'{os.fspath(log)}' is absent or cannot be read")]
        )
    return _native.explain_file(log)


def limits() -> dict[str, int]:
    """The bounds on what ortkit reads or makes, by name. Past one, the failure is `limit-exceeded`."""
    return _native.limits()


def set_limit(name: str, value: int) -> None:
    """Changes a limit for the whole process."""
    if not 0 < value < 2**64:
        raise invalid_option(name, f"a limit must be from 1 to {2**64 - 1}, but '{name}' is given {value}")
    _native.set_limit(name, value)
