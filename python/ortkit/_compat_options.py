"""onnxruntime's option objects, ours and its own, as ortkit's options."""

from __future__ import annotations

import contextlib
import logging
import os
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from ._errors import invalid_option
from ._options import LogLevel, PathLike
from ._process import Stop

LOG_LEVELS = {
    "verbose": logging.DEBUG,
    "info": logging.INFO,
    "warning": logging.WARNING,
    "error": logging.ERROR,
}
OPTIMIZATIONS = {0: "none", 1: "basic", 2: "extended", 3: "all", 99: "all"}

# onnxruntime's own objects cannot list their entries, so they are asked for each of these.
SESSION_KEYS = """
    ep.context_embed_mode ep.context_enable ep.context_file_path ep.context_node_name_prefix
    mlas.enable_gemm_fastmath_arm64_bfloat16 mlas.use_lut_gemm optimization.disable_specified_optimizers
    optimization.enable_cast_chain_elimination optimization.enable_gelu_approximation
    session.allow_released_opsets_only session.disable_aot_function_inlining session.disable_cpu_ep_fallback
    session.disable_double_qdq_remover session.disable_prepacking session.disable_quant_qdq
    session.dynamic_block_base session.enable_quant_qdq_cleanup session.force_spinning_stop
    session.graph_optimizations_loop_level session.inter_op.allow_spinning session.intra_op.allow_spinning
    session.intra_op_thread_affinities session.model_external_initializers_file_folder_path
    session.optimized_model_external_initializers_file_name
    session.optimized_model_external_initializers_min_size_in_bytes session.qdq_matmulnbits_accuracy_level
    session.qdqisint8allowed session.set_denormal_as_zero session.strict_shape_type_inference
    session.use_device_allocator_for_initializers session.x64quantprecision
"""
RUN_KEYS = "disable_synchronize_execution_providers gpu_graph_id memory.enable_memory_arena_shrinkage"
UNREADABLE = (
    "onnxruntime.SessionOptions hides its dimension overrides, operator libraries, initializers and rarer "
    "configuration entries, so any of those are left out: use ortkit.SessionOptions"
)

default_severity = 2
library_folders: list[str] = []


class GraphOptimizationLevel(IntEnum):
    """How far ONNX Runtime rewrites the graph. ORT_ENABLE_LAYOUT is taken as ORT_ENABLE_ALL."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    """Whether independent nodes may run at once."""

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    """The order of the nodes. Only DEFAULT is supported."""

    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


def entry(entries: dict[str, str], key: str) -> str:
    if key not in entries:
        raise RuntimeError(f"there is no configuration entry '{key}'")  # as onnxruntime does
    return entries[key]


def probe(get: Callable[[str], str], keys: Iterable[str]) -> dict[str, str]:
    entries = {}
    for key in keys:
        with contextlib.suppress(RuntimeError):
            entries[key] = get(key)
    return entries


@dataclass(slots=True, kw_only=True, eq=False)
class SessionOptions:
    """onnxruntime's class of this name, for `InferenceSession`. The keywords of `Session` are `Options`."""

    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    use_per_session_threads: bool = True
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    optimized_model_filepath: PathLike = ""
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    use_deterministic_compute: bool = False
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)
    _dimensions: dict[str, int] = field(default_factory=dict, init=False, repr=False)
    _libraries: list[PathLike] = field(default_factory=list, init=False, repr=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        """Sets one of ONNX Runtime's session configuration entries."""
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        """An entry that was set."""
        return entry(self._entries, key)

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        """Fixes the size of a named dimension."""
        self._dimensions[name] = size

    def register_custom_ops_library(self, path: PathLike) -> None:
        """Adds a library of custom operators, which is loaded with the session."""
        self._libraries.append(path)


class RunOptions:
    """onnxruntime's class of this name. Setting `terminate`, on any thread, ends the runs that have it."""

    __slots__ = ("_entries", "_stop", "log_severity_level", "log_verbosity_level", "logid")

    def __init__(self) -> None:
        self.log_severity_level = -1
        self.log_verbosity_level = 0
        self.logid = ""
        self._entries: dict[str, str] = {}
        self._stop = Stop()

    @property
    def terminate(self) -> bool:
        """While it is true, runs fail with `cancelled`."""
        return self._stop.requested

    @terminate.setter
    def terminate(self, value: bool) -> None:
        if value:
            self._stop.request()
        elif self._stop.requested:
            self._stop = Stop()

    def add_run_config_entry(self, key: str, value: str) -> None:
        """Sets one of ONNX Runtime's run configuration entries."""
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        """An entry that was set."""
        return entry(self._entries, key)


@contextlib.contextmanager
def mirrored(theirs: Any) -> Iterator[RunOptions]:
    """Follows onnxruntime's own RunOptions, which tells nobody when `terminate` is set."""
    if not hasattr(theirs, "get_run_config_entry"):
        raise TypeError(f"run_options must be a RunOptions, but is {theirs!r}")
    ours = RunOptions()
    ours.terminate = theirs.terminate
    ours._entries = probe(theirs.get_run_config_entry, RUN_KEYS.split())
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.01):
            ours.terminate |= theirs.terminate

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield ours
    finally:
        done.set()


def set_default_logger_severity(severity: int) -> None:
    """The least severity that later sessions pass to the "ortkit" logger, from 0, verbose, to 4, nothing."""
    global default_severity
    default_severity = checked_severity(severity)


def preload_dlls(
    cuda: bool = True, cudnn: bool = True, msvc: bool = True, directory: PathLike | None = None
) -> None:
    """Has each later `InferenceSession` look in `directory`. Libraries from pip are found anyway."""
    if directory:
        library_folders.append(os.path.abspath(directory))  # noqa: PTH100


def checked_severity(severity: int) -> int:
    if severity not in range(5):
        raise invalid_option("log_severity_level", f"a severity is from 0 to 4, but got {severity!r}")
    return severity


def log(level: LogLevel, line: str) -> None:
    logging.getLogger("ortkit").log(LOG_LEVELS[level], "%s", line)


def refuse_unsupported(given: Any) -> None:
    asked = {
        "execution_order": int(given.execution_order) != ExecutionOrder.DEFAULT,
        "enable_mem_reuse": not given.enable_mem_reuse,
        "use_deterministic_compute": given.use_deterministic_compute,
    }
    for name in filter(asked.get, asked):
        summary = f"ortkit does not support {name} = {getattr(given, name)!r}"
        raise invalid_option(name, summary, "leave it at its default")
    if hasattr(given, "has_providers") and given.has_providers():
        summary = "the providers that were added to sess_options cannot be read"
        raise invalid_option("sess_options", summary, "list them in providers")


def session_keywords(given: Any) -> dict[str, Any]:
    """From our SessionOptions or onnxruntime's."""
    if not hasattr(given, "get_session_config_entry"):
        raise TypeError(f"sess_options must be a SessionOptions, but is {given!r}")
    refuse_unsupported(given)
    level = int(given.graph_optimization_level)
    keywords: dict[str, Any] = {
        "threads": max(0, given.intra_op_num_threads) if given.use_per_session_threads else 0,
        "optimization": OPTIMIZATIONS.get(level, level),
        "search": library_folders,
    }
    if isinstance(given, SessionOptions):
        raw = dict(given._entries)
        keywords |= {"dimensions": given._dimensions, "operator_libraries": given._libraries}
    else:
        raw = probe(given.get_session_config_entry, SESSION_KEYS.split())
        warnings.warn(UNREADABLE, stacklevel=3)
    if given.optimized_model_filepath:
        raw["ortkit.save_optimized"] = os.fspath(given.optimized_model_filepath)
    if int(given.execution_mode) == ExecutionMode.ORT_PARALLEL:
        keywords["parallel_nodes"] = given.inter_op_num_threads or os.cpu_count()
    if given.enable_profiling:
        keywords["profiling"] = given.profile_file_prefix
    severity = default_severity if given.log_severity_level == -1 else given.log_severity_level
    if checked_severity(severity) < len(LOG_LEVELS):
        keywords |= {"log": log, "log_level": list(LOG_LEVELS)[severity]}
    return keywords | {"raw": raw}
