"""What has been released of the C API can never change. interface.txt holds it, and only ever gains lines."""

import ctypes
import re
import threading
from pathlib import Path

import pytest

from harness import BUILD, REC, ROOT, model, run

LIBRARY = BUILD / "lib/libortkit.so"
HEADER = re.sub(r"/\*.*?\*/", "", (ROOT / "include/ortkit/ortkit.h").read_text(), flags=re.DOTALL)
CONSTANTS = {name: int(value) for name, value in re.findall(r"#define (ORTKIT_\w+) (\d+)", HEADER)}
FUNCTIONS = re.findall(r"^ORTKIT_C_API (.*?)\s(\w+)\((.*?)\);", HEADER, re.DOTALL | re.MULTILINE)


def types_of(parameters):
    return [re.sub(r" \w+$", "", " ".join(parameter.split())) for parameter in parameters.split(",")]


def interface():
    yield from (f"{name} = {value}" for name, value in CONSTANTS.items())
    yield from re.findall(r"^typedef (?!struct).*", HEADER, re.MULTILINE)
    for name, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", HEADER, re.DOTALL):
        yield from (
            f"{name}[{i}]: {' '.join(member.split())}" for i, member in enumerate(body.split(";")[:-1])
        )
    yield from (
        f"{name}({', '.join(types_of(parameters))}) -> {result}" for result, name, parameters in FUNCTIONS
    )


@pytest.fixture(scope="module")
def library():
    return ctypes.CDLL(str(LIBRARY))


def test_the_header_is_the_released_interface():
    assert list(interface()) == Path(__file__).with_name("interface.txt").read_text().splitlines()


def test_the_library_exports_exactly_the_headers_functions():
    exported = re.findall(
        r" (ortkit_\w+)(?:@.*)?$", run("nm", "-D", "--defined-only", LIBRARY).stdout, re.MULTILINE
    )
    assert sorted(exported) == sorted(name for _, name, _ in FUNCTIONS)


def test_no_type_has_a_size_that_depends_on_the_compiler():
    assert re.findall(r"\b(bool|_Bool|enum|short|int|long|unsigned|wchar_t)\b|\.\.\.", HEADER) == []


def test_every_code_has_its_constant(library):
    library.ortkit_status_name.restype = ctypes.c_char_p
    names = {number: library.ortkit_status_name(number).decode() for number in range(100, 1000)}
    known = {f"ORTKIT_{name.upper().replace('-', '_')}": n for n, name in names.items() if name != "unknown"}
    assert known == {name: number for name, number in CONSTANTS.items() if number >= 100}


def test_the_element_types_are_those_of_cpp():
    body = re.search(
        r"enum class DType \{(.*?)\}", (ROOT / "include/ortkit/dtype.hpp").read_text(), re.DOTALL
    )[1]
    names = [name.replace("boolean", "bool").upper() for name in re.findall(r"^  (\w+)", body, re.MULTILINE)]
    assert {f"ORTKIT_DTYPE_{name}": number for number, name in enumerate(names)} == {
        name: number for name, number in CONSTANTS.items() if "_DTYPE_" in name
    }


def test_every_function_survives_null_for_everything(library):
    for result, name, parameters in FUNCTIONS:
        function = library[name]
        function.restype = ctypes.c_uint32 if result == "ortkit_status" else ctypes.c_size_t
        answer = function(*[None] * len(types_of(parameters)))
        if result == "ortkit_status":
            assert answer == CONSTANTS["ORTKIT_OPTION_INVALID"], name
        elif result != "void" and "*" in parameters:
            assert answer == 0, name


def test_another_thread_stops_an_endless_run(library):
    session, binding, stop, times = (ctypes.c_void_p() for _ in range(4))
    size, zero, ref = ctypes.c_size_t(), ctypes.c_size_t(0), ctypes.byref
    assert library.ortkit_session_open(bytes(model("repeat")), None, ref(session), None) == 0
    assert library.ortkit_binding_create(session, None, zero, ref(binding), None) == 0
    assert (
        library.ortkit_binding_input(
            binding, zero, CONSTANTS["ORTKIT_DTYPE_INT64"], ref(times), ref(size), None
        )
        == 0
    )
    assert library.ortkit_stop_create(ref(stop), None) == 0
    ctypes.c_int64.from_address(times.value).value = 2**62
    threading.Timer(0.05, library.ortkit_stop_request, [stop]).start()
    assert library.ortkit_binding_run(binding, stop, None) == CONSTANTS["ORTKIT_CANCELLED"]


def test_the_example():
    result = run(BUILD / "bin/c_example", REC)
    assert result.stdout.endswith("80 steps of 6625 classes; the first step is class 0\n")
    result = run(BUILD / "bin/c_example", "absent.onnx")
    assert (result.status, result.stderr[:15]) == (3, "model-not-found")
