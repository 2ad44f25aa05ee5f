import onnx
import pytest

from harness import CLS, RUNTIMES, VULKAN, WEBGPU_RUNTIME, ortkit, write_model

SQUARE = "g (float[64, 64] x) => (float[64, 64] y) { a = MatMul(x, x) b = MatMul(a, x) y = Sin(b) }"


def operators(*arguments, **options):
    result = ortkit("bench", *arguments, "--by-operator", "--runs", 3, "--json", **options)
    assert result.status == 0, result.stdout
    return {entry["operator"]: entry for entry in result.json["results"][0]["operators"]}


@pytest.mark.parametrize("runtime", ["default", "oldest"])
def test_counts_each_operator_for_one_run(tmp_path, runtime):
    found = operators(write_model(tmp_path / "m.onnx", SQUARE), "--runtime", RUNTIMES[runtime])
    assert {name: (entry["calls"], entry["backend"]) for name, entry in found.items()} == {
        "MatMul": (2, "cpu"),
        "Sin": (1, "cpu"),
    }
    assert sum(entry["share"] for entry in found.values()) == pytest.approx(1)


def test_counts_the_nodes_in_a_loop_each_time(tmp_path):
    text = """g (float[8, 8] x) => (float[8, 8] y) <int64 n = {5}, bool go = {1}> {
      y = Loop(n, go, x) <body = b (int64 i, bool c, float[8, 8] v) => (bool d, float[8, 8] w) {
        d = Identity(c) w = Sin(v) }> }"""
    found = operators(write_model(tmp_path / "m.onnx", text))
    assert (found["Loop"]["calls"], found["Sin"]["calls"]) == (1, 5)


def test_takes_nodes_with_any_name(tmp_path):
    path = write_model(tmp_path / "m.onnx", SQUARE)
    model = onnx.load(path)
    model.graph.node[0].name = 'a "quoted"\\ name\n'
    onnx.save(model, path)
    assert operators(path)["MatMul"]["calls"] == 2


def test_prints_a_table():
    result = ortkit("bench", CLS, "--shape", "x=1x3x48x192", "--by-operator", "--runs", 2)
    assert [line.split()[:2] for line in result.stdout.splitlines() if line.startswith("Conv ")] == [
        ["Conv", "cpu"]
    ]


def test_compares_backends(tmp_path):
    model = write_model(tmp_path / "m.onnx", SQUARE)
    arguments = ["--backend", "webgpu,cpu", "--each-backend", "--by-operator", "--runs", 2, "--json"]
    results = ortkit("bench", model, *arguments, *WEBGPU_RUNTIME, env=VULKAN).json["results"]
    assert [result["backend"] for result in results] == ["webgpu", "cpu"]
    for result in results:
        assert {e["backend"] for e in result["operators"] if e["operator"] == "MatMul"} == {result["backend"]}
