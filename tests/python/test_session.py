import copy
import gc
import json
import pickle
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
import ortkit
import pytest

import harness

X = np.arange(-8, 8, dtype=np.float32)


def test_a_real_model_gives_what_onnxruntime_gives():
    x = np.random.default_rng(0).uniform(-1, 1, (1, 3, 48, 192)).astype(np.float32)
    theirs = onnxruntime.InferenceSession(harness.CLS)
    outputs = ortkit.Session(harness.CLS).run({"x": x})
    assert list(outputs) == [output.name for output in theirs.get_outputs()]
    np.testing.assert_allclose(next(iter(outputs.values())), theirs.run(None, {"x": x})[0], rtol=1e-5)


def test_outputs_belong_to_the_caller(load):
    session = load("echo")
    first = session.run({"x": X})
    session.run({"x": X + 1})
    del session
    gc.collect()
    np.testing.assert_array_equal(first["y"], -X)
    assert first["y"].flags.writeable
    assert not np.shares_memory(first["x"], X)


def test_outputs_come_as_chosen(load, fails):
    session = load("sum_and_product")
    inputs = {"a": X, "b": X}
    assert list(session.run(inputs, ["product", "sum"])) == ["product", "sum"]
    assert list(session.run(inputs, "product")) == ["product"]
    with fails("input-mismatch", "prodcut", "product"):
        session.run(inputs, ["prodcut"])


def test_an_initializer_can_be_overridden(load):
    session = load("overridable")
    assert session.run({"x": [1, 2]})["y"].tolist() == [11, 22]
    assert session.run({"x": [1, 2], "bias": [1, 1]})["y"].tolist() == [2, 3]
    assert [spec.name for spec in session.overridable] == ["bias"]


def test_run_into_writes_the_callers_array(load, fails):
    session = load("relu")
    y = np.empty(16, np.float32)
    session.run_into({"x": X}, {"y": y})
    np.testing.assert_array_equal(y, X.clip(0))
    with fails("input-mismatch", "C-contiguous"):
        session.run_into({"x": X}, {"y": np.empty(32, np.float32)[::2]})
    with fails("input-mismatch", "overlaps"):
        session.run_into({"x": y}, {"y": y})


def test_it_describes_itself(load):
    session = load("ranks")
    assert [(spec.name, spec.dtype, spec.shape) for spec in session.inputs] == [
        ("scalar", "float32", ()),
        ("any_rank", "float32", None),
        ("ids", "int64", ("batch", 3, None)),
    ]
    assert str(session.outputs[2]).startswith("int64[batch, 3, ")
    assert load("zip_map").outputs[0].inner.kind == "map"
    assert (session.backend, session.fallbacks, session.origin) == ("cpu", (), "source")
    assert session.metadata.opsets == {"ai.onnx": 17}
    assert session.runtime.path.is_file()
    assert load("relu").placement.counts == {"cpu": 1}
    assert [node.op for node in load("relu").placement.nodes] == ["Relu"]


def test_metadata_need_not_be_utf8():
    model = onnx.load(harness.model("relu"))
    onnx.helper.set_model_props(model, {"字": "AAAA"})
    session = ortkit.Session(model.SerializeToString().replace(b"AAAA", b"A\xff\x00A"))
    assert session.metadata.custom == {"字": "A\udcff\0A"}


def test_a_missing_backend_is_an_error_or_a_recorded_fallback(load, fails):
    with fails("backend-not-built") as caught:
        load("relu", backends=["cuda"])
    session = load("relu", backends=["cuda", "cpu"])
    assert session.backend == "cpu"
    assert session.fallbacks == (ortkit.Fallback("cuda", caught.value.findings),)


@pytest.mark.parametrize(
    "options",
    [
        {"backends": ["cdua"]},
        {"backends": []},
        {"backends": [3]},
        {"providers": ["CPUExecutionProvider"]},
        {"threads": -1},
        {"threads": "two"},
        {"threads": 2**40},
        {"optimization": "most"},
        {"log": "yes"},
        {"search": 5},
        {"dimensions": {"n": 0}},
    ],
    ids=str,
)
def test_a_bad_option_is_named(load, fails, options):
    with fails("option-invalid"):
        load("relu", **options)


def test_options_take_effect(load, tmp_path):
    assert load("relu_any", dimensions={"rows": 2}).inputs[0].shape == (2, "columns")
    assert load("relu", runtime=harness.RUNTIMES["oldest"]).runtime.version == "1.17.3"
    assert [load("relu", cache=tmp_path).origin for _ in range(2)] == ["cache-miss", "cache-hit"]
    counts = [load("foldable", optimization=level).placement.counts["cpu"] for level in ["none", "all"]]
    assert counts[0] > counts[1]

    session = load("relu", profiling=tmp_path / "trace")
    session.run({"x": X}, raw={"memory.enable_memory_arena_shrinkage": "cpu:0"})
    assert "Relu" in json.dumps(json.loads(session.end_profiling().read_text()))
    session.release_memory()
    assert [use.device for use in session.memory()] == ["host"]


def test_backends_check_their_options(fails):
    cuda = ortkit.Backend("cuda", device=1, tf32=False, memory_limit="1KiB", raw={"flag": True})
    assert (
        cuda.options.items()
        >= {"device": "1", "tf32": "false", "memory_limit": "1024", "raw.flag": "1"}.items()
    )
    on_stream = copy.deepcopy(ortkit.Backend("cuda", device=1, stream=1234))
    assert (on_stream.options["device"], on_stream._stream) == ("1", 1234)
    with fails("option-invalid", "devise", "device"):
        ortkit.Backend("cuda", devise=1)
    with fails("option-invalid", "stream"):
        ortkit.Backend("cpu", stream=1)


def test_the_log_reaches_a_callback_that_does_not_pin_its_owner(load):
    class Owner:
        def __init__(self):
            self.lines = []
            self.session = load("unused_weights", log=self.note)

        def note(self, level, line):
            self.lines.append((level, line))

    owner = Owner()
    assert any(level == "warning" and "forgotten" in line for level, line in owner.lines)
    alive = weakref.ref(owner)
    del owner
    gc.collect()
    assert alive() is None


def test_a_stop_ends_a_run_and_only_that_run(load, fails):
    session = load("repeat")
    stop = ortkit.Stop()
    threading.Timer(0.05, stop.request).start()  # which runs only if the GIL is free
    with fails("cancelled"):
        session.run({"times": 2**62, "x": [0]}, stop=stop)
    assert stop.requested
    assert session.run({"times": 3, "x": [0]})["y"].tolist() == [3]


def test_threads_share_a_session(load):
    session = load("relu")
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(lambda i: session.run({"x": X + i})["y"], range(400)))
    np.testing.assert_array_equal(results, (X + np.arange(400)[:, None]).clip(0))


def test_a_description_survives_pickling_and_a_change_of_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(harness.model("relu").parent)
    backends = [ortkit.Backend("cuda", device=1, raw={"a.b": "c"}), "cpu"]
    session = ortkit.Session("relu.onnx", backends=backends, threads=1)
    monkeypatch.chdir(tmp_path)
    description = pickle.loads(pickle.dumps(session.description))
    assert description == session.description
    assert description.options["backends"][0] == backends[0]
    from_bytes = ortkit.Session.from_bytes(harness.model("relu").read_bytes())
    for again in [description.open(), pickle.loads(pickle.dumps(session)), copy.deepcopy(from_bytes)]:
        np.testing.assert_array_equal(again.run({"x": X})["y"], X.clip(0))


def test_an_error_survives_pickling(load, fails):
    with fails("backend-not-built") as caught:
        load("relu", backends="tensorrt,cuda")
    error = pickle.loads(pickle.dumps(caught.value))
    assert type(error) is ortkit.Error
    assert (error.findings, error.fallbacks) == (caught.value.findings, caught.value.fallbacks)
    assert [fallback.backend for fallback in error.fallbacks] == ["tensorrt", "cuda"]
    assert str(error).startswith(f"backend-not-built: {error.findings[0].summary}\n")


def test_external_weights_of_a_model_in_memory(tmp_path, fails):
    model = onnx.load(harness.model("overridable"))
    model.graph.initializer[0].CopyFrom(onnx.numpy_helper.from_array(np.float32([5, 6]), "bias"))
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="w.bin", size_threshold=0)
    data = (tmp_path / "m.onnx").read_bytes()
    assert ortkit.Session.from_bytes(data, tmp_path).run({"x": [0, 0]})["y"].tolist() == [5, 6]
    with fails("model-data-missing"):
        ortkit.Session.from_bytes(data)
    with fails("option-invalid", "data_folder"):
        ortkit.SessionDescription(tmp_path / "m.onnx", data_folder=tmp_path)
    with fails("model-not-found"):
        ortkit.Session(tmp_path / "absent.onnx")
