"""Each limit through the command, with its memory and its CPU time capped."""

import io
import os
import re
import struct
import subprocess
import zipfile
import zlib

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from PIL import Image

from binaries import macho
from harness import ORTKIT, ROOT, Result, run, write_model
from value_files import graph_model, identity, saved

CAPS = "ulimit -v 1500000 -t 20 -c 0"  # 1.5 GB of addresses, of which a small model's run takes a third


def capped(*arguments, source="true", env=None):
    """`source` is a shell command that writes the standard input."""
    script = f'{source} | ({CAPS}; exec "$@")'
    env = {"MALLOC_ARENA_MAX": 1, **(env or {})}
    threads = [] if arguments[0] in {"explain", "doctor", "profile"} else ["--threads", 1]
    return run("bash", "-c", script, "-", ORTKIT, *arguments, *threads, "--json", env=env)


def assert_past(result: Result, name, *words):
    assert (result.status, result.finding["code"]) == (2, "limit-exceeded"), result.stdout
    assert f"the limit {name} is" in result.finding["summary"]
    assert result.finding["fix"]
    for word in words:
        assert word in result.finding["summary"]


def field(number, payload=b""):
    """A length-delimited field of Protocol Buffers."""
    return bytes([number << 3 | 2]) + varint(len(payload)) + payload


def varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def nested(numbers, depth):
    """Fields within fields, made in linear time."""
    heads, size = [], 0
    for number in numbers[::-1] * depth:
        heads.append(bytes([number << 3 | 2]) + varint(size))
        size += len(heads[-1])
    return b"".join(reversed(heads))


def model_of(graph):
    return b"\x08\x08" + field(7, graph)


def npy(header):
    return b"\x93NUMPY\2\0" + struct.pack("<I", len(header)) + header.encode()


def zip_bomb():
    """Its directory claims 5 GB, which 5 MB of deflate could hold."""
    with zipfile.ZipFile(archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=0) as out:
        out.writestr("x.npy", bytes(5_000_000))
        out.filelist[0].file_size = 5_000_000_000
    return archive.getvalue()


def png_bomb():
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", 40000, 40000, 1, 0, 0, 0, 0),
        b"IDAT" + zlib.compress(bytes(50010)),
    ]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )


def endless_scans():
    Image.new("L", (8, 8)).save(file := io.BytesIO(), "JPEG", progressive=True)
    head, mark, rest = file.getvalue().partition(b"\xff\xda")
    return head + (mark + rest[: rest.index(b"\xff\xc4")]) * 1000 + b"\xff\xd9"


INPUTS = {
    "a ZIP bomb": (zip_bomb, "unpacked_bytes", "4.7 GiB", "4.0 GiB"),
    "a PNG bomb": (png_bomb, "image_pixels", "40000x40000", "134217728"),
    "a JPEG of endless scans": (endless_scans, "image_scans", "257", "256"),
    "deep JSON arrays": (lambda: "[" * 10**6 + "]" * 10**6, "nesting", "1000000", "100"),
    "deep JSON objects": (lambda: '{"a":' * 10**5, "nesting", "100000"),
    "JSON of a high rank": (lambda: "[" * 65 + "1" + "]" * 65, "rank", "65", "64"),
    "a long .npy header": (lambda: b"\x93NUMPY\2\0\xff\xff\xff\xff", "header_bytes", "4.0 GiB"),
    "a .npy of a high rank": (lambda: npy(f"{{'shape': ({'1,' * 9999})}}"), "rank", "9999"),
    "a .pb of a high rank": (lambda: b"\x08\x01" * 9999 + b"\x10\x01", "rank", "9999"),
}


@pytest.mark.parametrize("case", INPUTS)
def test_an_input_file(tmp_path, case):
    content, *expected = INPUTS[case]
    assert_past(
        capped("run", identity(tmp_path, "float32"), "-i", saved(tmp_path / "x", content())), *expected
    )


MODELS = {
    "subgraphs": (lambda: model_of(nested([1, 5, 6], 20_000)), "nesting", "101"),
    "types": (lambda: model_of(field(11, field(2, nested([4, 1], 20_000)))), "nesting", "101"),
    "dimensions": (
        lambda: model_of(field(11, field(2, field(1, field(2, field(1) * 9999))))),
        "rank",
        "9999",
    ),
}


@pytest.mark.parametrize("case", MODELS)
def test_a_model(tmp_path, case):
    content, *expected = MODELS[case]
    assert_past(capped("inspect", saved(tmp_path / "m.onnx", content())), *expected, "m.onnx")


def test_a_model_of_empty_nodes(tmp_path):
    model = saved(tmp_path / "m.onnx", model_of(field(1) * 10**7))
    assert_past(capped("inspect", model, "--limit", "model_parts=100000"), "model_parts", "100001")


def test_functions_that_each_call_the_next_twice(tmp_path):
    opsets = 'opset_import: ["": 17, "f": 1]'
    text = f"<ir_version: 8, {opsets}> g (float[1] x) => (float[1] y) {{ y = f.F0(x) }}"
    for i in range(41):
        body = f"c = f.F{i + 1}(a)  b = f.F{i + 1}(c)" if i < 40 else "b = Relu(a)"
        text += f' <domain: "f", {opsets}> F{i} (a) => (b) {{ {body} }}'
    assert_past(capped("inspect", write_model(tmp_path / "m.onnx", text)), "model_parts", "inlined")


def test_a_model_file_that_protobuf_cannot_hold(tmp_path):
    os.truncate(model := saved(tmp_path / "m.onnx", model_of(b"")), 2**31)
    result = run(ORTKIT, "inspect", model, "--json")  # uncapped, as it is mapped; no page of it is read
    assert_past(result, "model_bytes", "2147483648")
    assert "save_as_external_data" in result.finding["fix"][0]


@pytest.mark.parametrize("node", ["y = ConstantOfShape(size)", "y = Expand(one, size)"])
@pytest.mark.parametrize("verb", ["run", "compile"])
def test_a_tiny_model_that_asks_for_a_huge_constant(tmp_path, node, verb):
    text = f"g () => (float[A, B] y) <int64[2] size = {{100000, 100000}}, float one = {{1}}> {{ {node} }}"
    result = capped(verb, write_model(tmp_path / "m.onnx", text), "-o", tmp_path / "out")
    assert_past(result, "tensor_bytes", "float32[100000, 100000]", "37.3 GiB", "16.0 GiB")


def test_a_weight_file_with_many_spellings_is_hashed_once(tmp_path):
    os.truncate(saved(tmp_path / "w", b""), 256 << 20)
    names = [f"w{i}" for i in range(500)]
    text = f"g (float[1] x) => (float[1] y) {{ y = Sum(x, {', '.join(names)}) }}"
    model = onnx.load(write_model(tmp_path / "m.onnx", text))
    for i, name in enumerate(names):
        tensor = model.graph.initializer.add(name=name, data_type=1, dims=[1], data_location=1)
        tensor.external_data.add(key="location", value="".join("./" + "/" * int(b) for b in f"{i:b}") + "w")
    source = saved(tmp_path / "m.onnx", model.SerializeToString())
    result = run(ORTKIT, "run", source, "--random", "--cache", tmp_path / "cache", "--timeout", 20)
    assert result.status == 0, result.stderr


def test_weights_that_overlap(tmp_path):
    names = [f"w{i}" for i in range(9)]
    model = onnx.load(
        write_model(
            tmp_path / "m.onnx", f"g (float[1] x) => (float[256] y) {{ y = Sum(x, {', '.join(names)}) }}"
        )
    )
    for name in names:
        tensor = model.graph.initializer.add(name=name, data_type=1, dims=[256], data_location=1)
        tensor.external_data.add(key="location", value=saved(tmp_path / "w", bytes(1024)).name)
    source = saved(tmp_path / "m.onnx", model.SerializeToString())
    result = capped("compile", source, "-o", tmp_path / "c.onnx", "--limit", "unpacked_bytes=4KiB")
    assert_past(result, "unpacked_bytes", "8.0 KiB")


def test_a_loop_that_never_ends_on_generated_inputs(tmp_path):
    text = """g (int64 x) => (int64 y) <int64 one = {1}, int64 two = {2}, bool go = {1}> {
      y = Loop("", go, x) <body = b (int64 i, bool c, int64 n) => (bool more, int64 half) {
        half = Div(n, two)  done = Equal(half, one)  more = Not(done) }> }"""
    result = capped("compile", write_model(tmp_path / "m.onnx", text), "-o", tmp_path / "c.onnx")
    assert result.json["compiled"]["reason"] == "the source ran for over 3 s on generated inputs"


def test_a_huge_sparse_tensor(tmp_path):
    values, indices = (
        numpy_helper.from_array(np.ones(1, np.float32), "y"),
        numpy_helper.from_array(np.zeros(1, int)),
    )
    model = onnx.load(identity(tmp_path, "float32"))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [2**20, 2**20]))
    assert_past(capped("inspect", saved(tmp_path / "m.onnx", model)), "tensor_bytes", "sparse", "4.0 TiB")


def test_a_huge_size_that_is_known_only_in_the_run(tmp_path):
    model = write_model(tmp_path / "m.onnx", "g (int64[2] x) => (float[A, B] y) { y = ConstantOfShape(x) }")
    result = capped("run", model, "-i", saved(tmp_path / "x.json", "[100000, 100000]"))
    assert (result.status, result.finding["code"]) == (5, "out-of-memory")


@pytest.mark.parametrize("verb", ["run", "bench", "verify"])
def test_a_huge_shape(tmp_path, verb):
    result = capped(verb, identity(tmp_path, "float32"), "--random", "--shape", "x=100000x100000")
    assert_past(result, "tensor_bytes", "37.3 GiB")
    assert "--limit tensor_bytes=40000000000" in result.finding["fix"][0]


def test_an_empty_tensor_with_too_many_brackets_for_json(tmp_path):
    arguments = ["--random", "--shape", "x=1000000000000x0", "--format", "json"]
    assert_past(capped("run", identity(tmp_path, "float32"), *arguments), "text_bytes", "empty")


def test_a_long_text_file(tmp_path):
    os.truncate(table := saved(tmp_path / "x.csv", "1,2\n" * 2000), 600 << 20)
    assert_past(capped("run", identity(tmp_path, "float32"), "-i", table), "text_bytes", "600.0 MiB")


@pytest.mark.parametrize("role", ["model", "--input", "--labels", "--profile", "log"])
def test_a_device_without_an_end(tmp_path, role):
    model = identity(tmp_path, "float32", [2])
    arguments = {"model": ["inspect"], "log": ["explain"]}.get(
        role, ["run", model, "--random", "--top", 1, role]
    )
    backend = ["--backend", "tensorrt,cpu"] if role == "--profile" else []
    assert_past(capped(*arguments, "/dev/zero", *backend), "stream_bytes", "/dev/zero")


def test_endless_standard_input(tmp_path):
    limits = {"ORTKIT_LIMITS": "stream_bytes=8MiB, log_bytes=1MiB"}
    model = identity(tmp_path, "float32")
    assert_past(capped("inspect", "/dev/stdin", source="yes", env=limits), "stream_bytes", "8388608")
    assert_past(capped("run", model, "-i", "/dev/stdin", source="yes", env=limits), "stream_bytes")
    assert_past(capped("explain", source="yes", env=limits), "log_bytes")


@pytest.mark.parametrize("words", ["inspect", "run --random", "bench --runs 1", "compile -o out.onnx"])
def test_a_model_from_a_named_pipe(tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    os.mkfifo("pipe")
    with subprocess.Popen(["cp", identity(tmp_path, "float32", [2]), "pipe"]):
        result = capped(*words.split(), "pipe", "--timeout", 120)
    assert result.status == 0, result.stdout


@pytest.mark.parametrize(
    "words",
    [
        "verify pipe --random",
        "bench pipe --by-operator",
        "bench identity.onnx identity.onnx -i x=pipe",
        "compile pipe -o out.onnx --fix-shape x=2",
        "compile pipe -o out.onnx --tune",
    ],
)
def test_a_pipe_is_refused_where_a_second_reading_would_wait_for_ever(tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    os.mkfifo("pipe")
    identity(tmp_path, "float32", [2])
    finding = capped(*words.split(), "--timeout", 120).finding
    assert (finding["code"], finding["subject"]) == ("file-invalid", "pipe")


def test_a_pipe_that_nobody_writes_to_ends_at_the_timeout(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    assert capped("inspect", pipe, "--timeout", 0.2).finding["code"] == "timeout"


def test_a_pipe_is_no_file_of_weights_and_no_library(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    weight = onnx.TensorProto(name="y", data_type=1, dims=[1], data_location=1)
    weight.external_data.add(key="location", value="pipe")
    model = graph_model(tmp_path / "m.onnx", [], [], [helper.make_tensor_value_info("y", 1, [1])], [weight])
    assert capped("inspect", model).finding["code"] == "model-data-missing"
    assert capped("doctor", "--library", tmp_path / "pipe").finding["code"] == "library-invalid"


def test_deep_json_in_a_models_metadata(tmp_path):
    model = onnx.load(identity(tmp_path, "float32"))
    helper.set_model_props(model, {"ortkit.compiled": '{"version": ' + "[" * 10**5 + "]" * 10**5 + "}"})
    assert_past(capped("inspect", saved(tmp_path / "m.onnx", model)), "nesting")


RANGES = {
    "ours": ('{"inputs": ' + "[" * 10**5, "nesting"),
    "inference.yml": ("dynamic_shapes: " + "[" * 10**5, "nesting"),
    "trtexec": ("--optShapes=x:" + "1x" * 99 + "1", "rank"),
}


@pytest.mark.parametrize("case", RANGES)
def test_shape_ranges(tmp_path, case):
    text, name = RANGES[case]
    file = saved(tmp_path / "ranges", text)
    assert_past(capped("profile", identity(tmp_path, "float32"), "--from", file, "-o", tmp_path / "p"), name)


def test_a_wrongly_named_dimension_does_not_use_up_the_memory(tmp_path):
    path = write_model(tmp_path / "m.onnx", "g (float[n, m] x) => (float[n, n] y) { y = Neg(x) }")
    assert capped("bench", path, "--shape", "x=30000x1", "--runs", 1).status == 0


def test_a_chain_of_yaml_aliases_takes_no_stack(tmp_path):
    chain = "a: &a [1]\n" + "a: &a\n- *a\n" * 40_000
    file = saved(tmp_path / "ranges", "dynamic_shapes:\n  x: [[1], [2], [3]]\n" + chain)
    command = [ORTKIT, "profile", identity(tmp_path, "float32", ["N"]), "--from", file, "-o", tmp_path / "p"]
    assert run("bash", "-c", 'ulimit -s 1024; exec "$@"', "-", *command).status == 0


def test_threads_that_the_system_refuses(tmp_path):
    command = [ORTKIT, "inspect", identity(tmp_path, "float32"), "--threads", 4096, "--timeout", 60, "--json"]
    result = run("bash", "-c", f'{CAPS}; exec "$@"', "-", *command, env={"MALLOC_ARENA_MAX": 1})
    assert (result.finding["code"], result.finding["subject"]) == ("limit-exceeded", "session.threads")


def test_callers_that_the_system_refuses(tmp_path):
    result = capped("bench", identity(tmp_path, "float32"), "--concurrency", 1024, "--workers", 1)
    assert (result.finding["code"], result.finding["subject"]) == ("limit-exceeded", "--concurrency")


def test_a_profile_needs_no_memory_for_its_shapes(tmp_path):
    result = capped(
        "profile", identity(tmp_path, "float32"), "--shape", "x=64x3x4096x4096", "-o", tmp_path / "p"
    )
    assert result.json["profile"]["inputs"]["x"]["max"] == [64, 3, 4096, 4096]


def test_a_nul_in_a_name(tmp_path):
    path = write_model(
        tmp_path / "m.onnx", "g (float[1] x) => (float[1] y_a, float[1] y) { y_a = Neg(x) y = Abs(x) }"
    )
    path.write_bytes(path.read_bytes().replace(b"y_a", b"y\0a"))
    assert capped("run", path, "--random").finding["code"] == "model-invalid"


def test_a_native_library(tmp_path):
    library = macho(tmp_path / "x.dylib", rpaths=[f"/{index}" for index in range(1025)])
    assert_past(capped("doctor", "--library", library), "library_needs", "1025", "1024")
    assert capped("doctor", "--library", library, "--limit", "library_needs=1025").status == 0
    assert_past(
        capped("doctor", "--library", library, "--limit", "library_table_bytes=9K"), "library_table_bytes"
    )


def test_the_advice_lifts_the_limit_and_the_flag_beats_the_variable(tmp_path):
    arguments = [
        "run",
        identity(tmp_path, "float32"),
        "-i",
        saved(tmp_path / "x.json", "[" * 70 + "1" + "]" * 70),
    ]
    flag, variable = re.search(
        r"--limit (\S+), or ORTKIT_LIMITS=(\S+)", capped(*arguments).finding["fix"][0]
    ).groups()
    assert capped(*arguments, env={"ORTKIT_LIMITS": variable}).status == 0
    assert capped(*arguments, "--limit", flag, env={"ORTKIT_LIMITS": "rank=2"}).status == 0


def test_a_raised_limit_reaches_the_compilers_child(tmp_path):
    model = identity(tmp_path, "float32", [1] * 70)
    assert_past(capped("compile", model, "-o", tmp_path / "out.onnx"), "rank")
    assert capped("compile", model, "-o", tmp_path / "out.onnx", "--limit", "rank=70").status == 0


def test_a_setting_that_is_wrong_is_refused():
    finding = capped("explain", "--limit", "tensor_byte=1").finding
    assert (finding["code"], finding["fix"][0]) == ("option-invalid", "did you mean 'tensor_bytes'?")
    finding = capped("explain", env={"ORTKIT_LIMITS": "rank=many"}).finding
    assert (finding["code"], finding["subject"]) == ("option-invalid", "ORTKIT_LIMITS")


def test_the_page_lists_every_limit():
    names = re.findall(r'^    \{"(\w+)",', (ROOT / "src/base/limits.cpp").read_text(), re.MULTILINE)
    table = (ROOT / "docs/limits.md").read_text().split("\n## ")[1]
    assert names == re.findall(r"^\| `(\w+)` \|", table, re.MULTILINE) != []
