import json
import os
import resource
import signal

import numpy as np
import pytest

from compile.support import array_file, fail, linear_model, output_of, start, succeed, weights
from harness import CLS, RUNTIMES, model, ortkit

EYE = np.eye(96, dtype=np.float32)


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


def entries(cache):
    return succeed("cache", "list", "--cache", cache)["entries"]


def through(cache, source, *arguments):
    """The model's weights as it computes them, and where it was loaded from."""
    y, report = output_of(source, EYE, cache.parent, "--cache", cache, *arguments)
    return y.tolist(), report["origin"]


@pytest.mark.parametrize("external", [False, True])
def test_models_that_differ_in_one_weight_never_share_an_entry(cache, tmp_path, external):
    first = weights()
    second = first.copy()
    second[50, 50] += 1
    for matrix, origin in [(first, "miss"), (second, "miss"), (first, "hit"), (second, "hit")]:
        source = linear_model(tmp_path / "m.onnx", matrix, external)
        for file in tmp_path.glob("[mw].*"):
            os.utime(file, (1e9, 1e9))
        assert through(cache, source) == (matrix.tolist(), f"cache-{origin}")
    assert len(entries(cache)) == 2


def test_the_key_covers_options_and_runtime_but_not_name_or_threads(cache, tmp_path):
    source = linear_model(tmp_path / "m.onnx", weights())
    for arguments in [
        [],
        ["--option", "session.optimization=basic"],
        ["--option", "session.dimensions.batch=96"],
        ["--option", "session.raw.session.disable_prepacking=1"],
        ["--runtime", RUNTIMES["oldest"]],
    ]:
        assert through(cache, source, *arguments) == (weights().tolist(), "cache-miss")
    assert through(cache, source.rename(tmp_path / "other.onnx"), "--threads", 1)[1] == "cache-hit"


def test_a_cached_model_looks_like_its_source(cache):
    for source in [CLS, model("compile_affine")]:
        plain = succeed("inspect", source)
        succeed("inspect", source, "--cache", cache)
        cached = succeed("inspect", source, "--cache", cache)
        assert cached["origin"] == "cache-hit"
        for field in ["inputs", "outputs", "metadata"]:
            assert cached[field] == plain[field]


@pytest.mark.parametrize("name", ["model.onnx", "model.data", "entry.json"])
def test_a_damaged_entry_is_rebuilt(cache, tmp_path, name):
    source = linear_model(tmp_path / "m.onnx", weights())
    through(cache, source)
    [file] = cache.glob(f"*/{name}")
    content = bytearray(file.read_bytes())
    content[-30] ^= 0x40
    file.write_bytes(content)
    assert through(cache, source) == (weights().tolist(), "cache-miss")
    assert through(cache, source) == (weights().tolist(), "cache-hit")


def test_four_processes_build_once(cache, tmp_path):
    source = linear_model(tmp_path / "m.onnx", weights(size=512))
    x = array_file(tmp_path / "x.npy", np.eye(512, dtype=np.float32))
    racers = [
        start("run", source, "-i", x, "--output", tmp_path / str(i), "--cache", cache) for i in range(4)
    ]
    reports = [json.loads(racer.communicate()[0]) for racer in racers]
    assert sorted(report["origin"] for report in reports) == ["cache-hit"] * 3 + ["cache-miss"]
    for report in reports:
        assert np.array_equal(np.load(report["outputs"][0]["file"]), weights(size=512))
    assert len(list(cache.iterdir())) == 1


def test_a_folder_that_cannot_be_written_costs_only_speed(tmp_path):
    source = linear_model(tmp_path / "m.onnx", weights())
    result = ortkit("inspect", source, "--cache", source / "not a folder", "--json")
    assert (result.status, result.json["origin"]) == (0, "source")
    assert "cache: m.onnx was not kept" in result.stderr


def test_a_full_disk_costs_only_speed(cache, tmp_path):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    source = linear_model(tmp_path / "m.onnx", weights())
    process = start("inspect", source, "--cache", cache, preexec_fn=limit_files, restore_signals=False)
    assert json.loads(process.communicate()[0])["origin"] == "source"
    assert list(cache.iterdir()) == []
    assert through(cache, source) == (weights().tolist(), "cache-miss")


def test_a_broken_model_is_reported_as_without_a_cache(cache, tmp_path):
    source = linear_model(tmp_path / "m.onnx", weights())
    source.write_bytes(source.read_bytes().replace(b"MatMul", b"MatMud"))
    assert (
        ortkit("inspect", source, "--cache", cache, "--json").json == ortkit("inspect", source, "--json").json
    )
    assert entries(cache) == []


def test_the_size_is_bounded(cache, tmp_path):
    limit = ["--option", "session.cache_limit=80K"]
    for seed in [0, 1, 0, 2]:
        through(cache, linear_model(tmp_path / f"{seed}.onnx", weights(seed)), *limit)
    assert [entry["model"] for entry in entries(cache)] == ["2.onnx", "0.onnx"]
    succeed("inspect", linear_model(tmp_path / "huge.onnx", weights(size=200)), "--cache", cache, *limit)
    assert [entry["model"] for entry in entries(cache)] == ["2.onnx", "0.onnx"]


def test_clear_removes_only_what_is_ours(cache):
    succeed("inspect", model("relu"), "--cache", cache)
    (cache / "notes.txt").write_text("mine")
    assert "relu.onnx" in ortkit("cache", "list", "--cache", cache).stdout
    assert succeed("cache", "clear", "--cache", cache)["removed"] == 1
    assert [file.name for file in cache.iterdir()] == ["notes.txt"]
    assert "'clear'" in fail("option-invalid", "cache", "clean")


def test_the_users_cache_is_for_tensorrt_alone():
    assert succeed("inspect", model("relu"), "--backend", "auto")["origin"] == "source"
    listing = succeed("cache", "list")
    assert listing["entries"] == []
    assert listing["folder"].startswith(os.environ["XDG_CACHE_HOME"])
