import json

import numpy as np
import onnx
import pytest

from harness import VULKAN, WEBGPU_RUNTIME, ortkit, write_model


@pytest.fixture
def source(tmp_path):
    return write_model(tmp_path / "m.onnx", "g (float[n, 8] x) => (float[n, 8] y) { y = Sin(x) }")


def tune(source, *arguments, seconds=6, **options):
    output = source.with_name("tuned.onnx")
    return output, ortkit(
        "compile", source, "-o", output, "--tune", "--tune-time", seconds, "--json", *arguments, **options
    )


@pytest.mark.parametrize("goal", ["latency", "throughput"])
def test_stores_what_it_kept_and_leaves_nothing_else(source, goal):
    for rows in 1, 5:
        np.save(source.with_name(f"{rows}.npy"), np.ones((rows, 8), np.float32))
    inputs = [f"--input=x={source.with_name(f'{rows}.npy')}" for rows in (1, 5)]
    output, result = tune(source, *inputs, "--tune-for", goal, seconds=1)
    tuning = result.json["tuning"]
    assert (tuning["goal"], tuning["backend"], tuning["trials"][0]["verdict"]) == (goal, "cpu", "baseline")
    assert not [trial for trial in tuning["trials"] if trial["verdict"] == "failed"]
    stored = {entry.key: entry.value for entry in onnx.load(output).metadata_props}["ortkit.tuned"]
    assert json.loads(stored) == {"version": 1, "settings": tuning["settings"]}
    assert ortkit("run", output, inputs[0], "--json").json["origin"] == "compiled"
    assert sorted(file.name for file in source.parent.iterdir()) == ["1.npy", "5.npy", "m.onnx", "tuned.onnx"]


def test_passes_over_a_backend_that_cannot_run(source):
    tuning = tune(source, "--backend", "coreml,cpu", seconds=0.01)[1].json["tuning"]
    assert [trial["verdict"] for trial in tuning["trials"][:2]] == ["failed", "baseline"]
    assert tuning["backend"] == "cpu"


def test_always_times_the_first_backend_and_no_more_than_there_is_time_for(source):
    trials = tune(source, "--backend", "webgpu,cpu", *WEBGPU_RUNTIME, seconds=0.01, env=VULKAN)[1].json[
        "tuning"
    ]["trials"]
    assert [(trial["backend"], trial["verdict"]) for trial in trials[:2]] == [
        ("webgpu", "baseline"),
        ("cpu", "out-of-time"),
    ]


def test_a_lone_backend_that_cannot_run_is_the_usual_error(source):
    output, result = tune(source, "--backend", "coreml")
    assert (result.finding["code"], output.exists()) == ("backend-not-built", False)


@pytest.mark.parametrize("arguments", [["--portable"], ["--tune-for", "speed"]])
def test_refuses_what_makes_no_sense(source, arguments):
    assert tune(source, *arguments)[1].finding["code"] == "option-invalid"
