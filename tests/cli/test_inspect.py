import pytest

from harness import BUILD, RUNTIMES, VULKAN, WEBGPU_RUNTIME, model, ortkit, write_model


def inspect(*arguments, **options):
    result = ortkit("inspect", *arguments, "--json", **options)
    assert result.status == 0, result.stdout + result.stderr
    return result.json


def test_dimensions_are_sizes_names_or_null_and_an_unknown_rank_is_no_scalar():
    report = inspect(model("ranks"))
    assert [(entry["name"], entry["dtype"], entry["shape"]) for entry in report["inputs"]] == [
        ("scalar", "float32", []),
        ("any_rank", "float32", None),
        ("ids", "int64", ["batch", 3, None]),
    ]
    assert [entry["name"] for entry in report["outputs"]] == ["a", "b", "c"]


def test_the_runtime_the_placement_and_the_metadata():
    report = inspect(model("described"))
    assert (report["ok"], report["findings"], report["fallbacks"]) == (True, [], [])
    assert (report["backend"], report["placement"]) == ("cpu", {"cpu": 1})
    library = (BUILD / "lib/ortkit" / f"libonnxruntime.so.{report['runtime']['version']}").resolve()
    assert report["runtime"]["path"] == str(library)
    assert report["metadata"]["producer"] == "maker"
    assert report["metadata"]["custom"] == {"labels": "cat,dog"}


def test_text():
    result = ortkit("inspect", model("ranks"))
    assert (result.status, result.stderr) == (0, "")
    for words in ["backend cpu", "int64[batch, 3, ?]", "of unknown rank", "ai.onnx 17"]:
        assert words in result.stdout


def test_a_models_own_text_cannot_drive_the_terminal(tmp_path):
    header = '<ir_version: 8, opset_import: ["": 17], producer_name: "\x1b[2J\x04">'
    path = write_model(tmp_path / "m.onnx", header + "g (float x) => (float y) { y = Neg(x) }")
    result = ortkit("inspect", path)
    assert result.status == 0
    assert "[2J" in result.stdout
    assert "\x1b" not in result.stdout
    assert inspect(path)["metadata"]["producer"] == "\x1b[2J\x04"


def test_a_model_through_a_pipe():
    assert inspect("/dev/stdin", stdin=model("relu").read_bytes())["inputs"][0]["shape"] == [16]


def test_options_reach_the_session():
    report = inspect(
        model("relu_any"), "--option", "session.dimensions.rows=2", "--runtime", RUNTIMES["oldest"]
    )
    assert report["inputs"][0]["shape"] == [2, "columns"]
    assert report["runtime"]["version"] == "1.17.3"


def test_nodes_shared_between_two_backends():
    report = inspect(model("relu_then_det"), "--backend", "webgpu,cpu", *WEBGPU_RUNTIME, env=VULKAN)
    assert report["backend"] == "webgpu"
    assert report["placement"] == {"webgpu": 1, "cpu": 1}
    assert {node["op"]: node["backend"] for node in report["nodes"]} == {"Relu": "webgpu", "Det": "cpu"}


@pytest.mark.parametrize(("name", "flags"), [("relu_then_det", []), ("shaped_like", ["--strict"])])
def test_a_node_on_an_unlisted_cpu_exits_3(name, flags):
    arguments = ["--backend", "webgpu", *WEBGPU_RUNTIME, *flags, "--json"]
    result = ortkit("inspect", model(name), *arguments, env=VULKAN)
    assert (result.status, result.finding["code"]) == (3, "cpu-fallback")


def test_a_model_that_is_too_new_is_never_told_to_install_cuda(tmp_path):
    too_new = write_model(tmp_path / "new.onnx", "g (float[1] x) => (float[1] y) { y = Relu(x) }", opset=99)
    for backends in ["cuda", "cuda,cpu"]:
        result = ortkit("inspect", too_new, "--backend", backends)
        assert result.status == 3
        assert result.stderr.startswith("model-version")
        assert "cuda" not in result.stderr.lower()
