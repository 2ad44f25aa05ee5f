import pytest

from binaries import elf
from bundle.bundles import core


@pytest.fixture
def small(tmp_path):
    """The arguments for a runtime that needs libdep.so.1, which needs libdeep.so.2."""
    deep = elf(tmp_path / "libs/libdeep.so.2.5", soname="libdeep.so.2")
    (tmp_path / "libs/libdeep.so.2").symlink_to(deep.name)
    dependency = elf(tmp_path / "libs/libdep.so.1", needs=[deep, "libm.so.6"])
    elf(tmp_path / "libs/libunused.so.1")
    (core(tmp_path / "ort/lib", needs=[dependency]).parent / "LICENSE").write_text("terms")
    return ["--runtime", tmp_path / "ort/lib", "--search", tmp_path / "libs"]
