"""The shared library shows its users its API and nothing else."""

from harness import BUILD, ORTKIT
from symbols import assert_exports_only_the_public_api, dynamic

LIBRARY = BUILD / "lib/libortkit.so"


def test_it_exports_what_the_headers_mark():
    assert_exports_only_the_public_api(LIBRARY)


def test_its_name_has_the_c_apis_version():
    assert dynamic(LIBRARY, "SONAME") == ["libortkit.so.0"]


def test_nothing_links_the_runtime_or_cuda():
    needed = " ".join(dynamic(LIBRARY, "NEEDED") + dynamic(ORTKIT, "NEEDED"))
    assert "libc.so" in needed
    assert [word for word in ["onnxruntime", "cuda", "nvinfer"] if word in needed] == []
