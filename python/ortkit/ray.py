"""Runs a model over a Ray Dataset, on any number of machines. It needs the extra `ray`.

from ortkit.ray import predict

description = ortkit.SessionDescription("model.onnx", {"backends": "cuda"})
results = predict(dataset, description, batch_size=64, num_gpus=1)
"""

from __future__ import annotations

import dataclasses
import os
import socket
import threading
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from ._columns import Batch, ColumnRunner
from ._errors import Error, Fallback, Finding, invalid_option
from ._options import Backend, Options, backend_list
from ._session import Session, SessionDescription
from ._warning import fallback_warning

try:
    import ray
    from ray.exceptions import UserCodeException
except ModuleNotFoundError as _missing:
    raise ModuleNotFoundError("ortkit.ray needs Ray: pip install 'ray[data]'", name="ray") from _missing

__all__ = ["Predictor", "predict"]

_RESTARTS = 5  # Ray Data's default is for ever, even for a model that crashes every worker


class _WorkerError(Error, UserCodeException):  # type: ignore[misc]
    """Ray Data reports an exception of any other class as a bug of its own."""


def _assigned_devices() -> list[int]:
    """The GPUs that Ray gave this worker, in CUDA's numbering.

    Ray names them as the node's CUDA_VISIBLE_DEVICES does, and narrows that variable unless told not to.
    """
    assigned = [str(gpu) for gpu in ray.get_gpu_ids()]
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None:
        return sorted(map(int, assigned))
    return [device for device, gpu in enumerate(visible.split(",")) if gpu in assigned]


def _no_gpu(backend: str, wanted: int, count: int) -> Finding:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return Finding(
        "gpu-not-visible",
        backend,
        f"{backend} is to use this worker's GPU {wanted}, but Ray gave it {count} that it can see",
        (
            f"Ray's GPUs: {ray.get_gpu_ids()}",
            f"CUDA_VISIBLE_DEVICES: {'unset' if visible is None else visible}",
        ),
        (f"pass num_gpus={wanted + 1}, or a fraction to share a GPU between workers",),
    )


def _open_in_worker(description: SessionDescription) -> Session:
    """Keeps to the worker's share of the node. A GPU that Ray did not assign is somebody else's."""
    backends: list[Backend] = []
    passed: list[Fallback] = []
    for backend in backend_list(description.options.get("backends") or "cpu"):
        if backend.name in ("cuda", "tensorrt"):
            devices, wanted = _assigned_devices(), int(backend.options["device"])
            if wanted >= len(devices):
                passed.append(Fallback(backend.name, (_no_gpu(backend.name, wanted, len(devices)),)))
                continue
            settings: dict[str, Any] = {**backend._changed(), "device": devices[wanted]}
            backend = Backend(backend.name, **settings)
        backends.append(backend)
    if not backends:
        raise Error(passed[0].findings, passed)
    cpus = ray.get_runtime_context().get_assigned_resources().get("CPU", 0)
    threads = description.options.get("threads") or max(1, int(cpus))
    options: Options = {**description.options, "backends": backends, "threads": threads}
    session = dataclasses.replace(description, options=options).open()
    if warning := fallback_warning(session, passed):
        warnings.warn(warning, stacklevel=3)
    return session


def _in_worker() -> bool:
    return bool(ray.is_initialized() and ray.get_runtime_context().worker.mode == ray.WORKER_MODE)


def _located(error: Error) -> Error:
    first, *rest = error.findings
    place = f"on {socket.gethostname()}, Ray's node {ray.get_runtime_context().get_node_id()}"
    return _WorkerError(
        [dataclasses.replace(first, evidence=(*first.evidence, place)), *rest], error.fallbacks
    )


class Predictor:
    """The class to give to `Dataset.map_batches`. Each actor keeps one session and its buffers.

    It adds the model's outputs to a batch as columns. Outside a Ray worker, it does the same in this process.

    Args:
        description: The model and its options, or a reference to them from `ray.put`. `threads` defaults to
            the actor's CPUs, and the `device` of cuda and tensorrt counts among the actor's GPUs.
        inputs: The column of each input whose name differs from it.
        outputs: The outputs to compute, or the column for each, which may replace one. All by default.
        constants: Inputs that are the same for every batch, and have no axis of rows.
        finish: Turns each finished batch into the one to return, such as by pooling, before Ray stores it.
    """

    def __init__(
        self,
        description: SessionDescription | ray.ObjectRef[SessionDescription],
        *,
        inputs: Mapping[str, str] | None = None,
        outputs: Mapping[str, str] | Iterable[str] | None = None,
        constants: Mapping[str, Any] | None = None,
        finish: Callable[[Batch], Batch] | None = None,
    ) -> None:
        model = _checked(ray.get(description) if isinstance(description, ray.ObjectRef) else description)
        self._finish = finish
        self._turn = threading.Lock()
        self._in_worker = _in_worker()
        self._runner: ColumnRunner | Error
        try:
            session = _open_in_worker(model) if self._in_worker else model.open()
            self._runner = ColumnRunner(session, inputs or {}, outputs, constants or {})
        except Error as error:
            if not self._in_worker:
                raise
            # Ray keeps only the text of a constructor's exception, so the first call raises this one.
            self._runner = error

    @property
    def session(self) -> Session:
        """This actor's session."""
        return self._ready().session

    def __call__(self, batch: Mapping[str, Any]) -> Batch:
        """Gives the batch's columns, and new arrays for the outputs."""
        runner = self._ready()
        try:
            with self._turn:
                result = runner(batch)
        except Error as error:
            raise _located(error) if self._in_worker else error from None
        return self._finish(result) if self._finish else result

    def _ready(self) -> ColumnRunner:
        if isinstance(self._runner, Error):
            raise _located(self._runner)
        return self._runner


def _checked(description: object) -> SessionDescription:
    if not isinstance(description, SessionDescription):
        raise TypeError(f"expected an ortkit.SessionDescription, but got {description!r}")
    return description


def _with_model_inside(description: SessionDescription) -> SessionDescription:
    """A file that the driver lacks is left for the workers to find."""
    if isinstance(description.model, bytes):
        return description
    file = Path(description.model)
    try:
        model = file.read_bytes()
    except OSError:
        return description
    # Only a load by path may follow a weight file's link to where the model really is, as in Hugging Face's
    # cache. These bytes are the key of an external tensor's file name.
    if file.is_symlink() and b"\n\x08location" in model:
        return description
    return SessionDescription(model, description.options, file.parent)


def predict(
    dataset: ray.data.Dataset,
    description: SessionDescription,
    *,
    batch_size: int = 64,
    inputs: Mapping[str, str] | None = None,
    outputs: Mapping[str, str] | Iterable[str] | None = None,
    constants: Mapping[str, Any] | None = None,
    finish: Callable[[Batch], Batch] | None = None,
    **map_options: Any,
) -> ray.data.Dataset:
    """`dataset.map_batches(Predictor, ...)`, with the model sent along and a limit on restarts.

    When the result is consumed, a worker's failure is raised as an `ortkit.Error`. For that, the result's
    context has `raise_original_map_exception` set.

    Args:
        batch_size: The most rows in one run.
        inputs, outputs, constants, finish: As for `Predictor`.
        map_options: For `map_batches`: `compute`, `num_cpus`, `num_gpus`, `max_restarts` and the rest.
    """
    if map_options.get("batch_format", "numpy") not in ("numpy", "default"):
        raise invalid_option("batch_format", f"batches are NumPy's, not {map_options['batch_format']!r}")
    if outputs is not None and not isinstance(outputs, Mapping | str):
        outputs = list(outputs)
    restarts = map_options.setdefault("max_restarts", _RESTARTS)
    map_options.setdefault("max_task_retries", restarts)
    with warnings.catch_warnings():
        # Ray has no other way to limit restarts, and means to drop this one in 2.64.
        warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
        result = dataset.map_batches(
            Predictor,
            fn_constructor_args=[ray.put(_with_model_inside(_checked(description)))],
            fn_constructor_kwargs={
                "inputs": inputs,
                "outputs": outputs,
                "constants": constants,
                "finish": finish,
            },
            batch_size=batch_size,
            **map_options,
        )
    result.context.raise_original_map_exception = True
    return result
