"""Windows' and macOS's rules, on files that are read here and never run."""

import pytest

from binaries import elf, macho, pe
from loader.loading import check, faults, links


def test_a_dll_is_found_beside_the_first_in_any_case(tmp_path):
    dep = pe(tmp_path / "Dep.DLL", exports=["f", "g"])
    result = check(pe(tmp_path / "top.dll", imports={"dep.dll": ["f", 2]}))
    assert result.status == 0
    assert (links(result)["dep.dll"]["path"], links(result)["dep.dll"]["rule"]) == (str(dep), "same folder")


def test_system_dlls_and_api_sets_are_assumed_and_the_report_says_so(tmp_path):
    names = ["KERNEL32.dll", "api-ms-win-crt-heap-l1-1-0.dll", "MSVCP140.dll", "nvcuda.dll"]
    (tmp_path / "kernel32.dll").write_text("a known DLL is never taken from here")
    result = check(pe(tmp_path / "top.dll", imports=dict.fromkeys(names, ("f",))))
    assert result.status == 0
    assert {link["status"] for link in links(result).values()} == {"assumed"}
    assert any("assumed" in note and "msvcp140.dll" in note for note in result.json["notes"])


def test_the_folder_of_a_dependency_is_not_searched(tmp_path):
    pe(tmp_path / "a/mid.dll", imports={"dep.dll": []})
    pe(tmp_path / "app/dep.dll")
    pe(tmp_path / "a/dep.dll")
    result = check(pe(tmp_path / "app/top.dll", imports={"mid.dll": []}), "--search", tmp_path / "a")
    assert links(result)["dep.dll"]["path"] == str(tmp_path / "app/dep.dll")


def test_error_126_is_traced_to_every_absent_dll(tmp_path):
    pe(tmp_path / "cudart64_13.dll")
    pe(tmp_path / "mid.dll", imports={"deep.dll": []})
    result = check(
        pe(tmp_path / "top.dll", imports={"mid.dll": [], "cudart64_12.dll": []}, delayed={"late.dll": ["f"]})
    )
    assert faults(result) == [
        ("library-version", "cudart64_12.dll"),
        ("library-missing", "deep.dll"),
        ("library-missing", "late.dll"),
    ]
    assert "only CUDA 13 is here" in result.finding["summary"]
    assert links(result)["late.dll"]["when"] == "first-use"


@pytest.mark.parametrize("machine", ["x86_64", "x86"])
@pytest.mark.parametrize(("wanted", "shown"), [("g", "g"), (2, "#2")])
def test_error_127_is_traced_to_the_absent_export(tmp_path, machine, wanted, shown):
    pe(tmp_path / "dep.dll", exports=["f"], machine=machine)
    result = check(pe(tmp_path / "top.dll", imports={"dep.dll": ["f", wanted]}, machine=machine))
    assert faults(result) == [("library-mixed", "dep.dll")]
    assert f"symbol {shown} of" in result.finding["summary"]


@pytest.mark.parametrize("name", ["dep.dll", "vcruntime140.dll"])
def test_error_193_is_traced_to_the_architecture(tmp_path, name):
    pe(tmp_path / name, machine="x86")
    assert faults(check(pe(tmp_path / "top.dll", imports={name: []}))) == [("library-architecture", name)]


def test_a_linux_library_is_no_dll(tmp_path):
    elf(tmp_path / "dep.dll")
    assert faults(check(pe(tmp_path / "top.dll", imports={"dep.dll": []}))) == [
        ("library-architecture", "dep.dll")
    ]


@pytest.mark.parametrize(("minor", "expected"), [(29, [("system-runtime", "msvcp140.dll")]), (44, [])])
def test_visual_cpp_must_be_as_new_as_the_linker(tmp_path, minor, expected):
    pe(tmp_path / "msvcp140.dll", version=(14, minor, 0))
    assert faults(check(pe(tmp_path / "top.dll", imports={"MSVCP140.dll": []}, linker=(14, 40)))) == expected


def test_cudnn_8_opens_its_parts_and_zlibwapi(tmp_path):
    pe(tmp_path / "cudnn_cnn_infer64_8.dll", strings=["zlibwapi.dll"])
    result = check(
        pe(tmp_path / "cudnn64_8.dll", strings=["cudnn_cnn_infer64_8.dll", "cudnn_ops_infer64_8.dll"])
    )
    assert faults(result) == [
        ("library-missing", "cudnn_ops_infer64_8.dll"),
        ("library-missing", "zlibwapi.dll"),
    ]


def test_rpath_is_inherited_and_relative_to_its_owner(tmp_path):
    dep = macho(tmp_path / "lib/libdep.dylib", exports=["_f"])
    macho(
        tmp_path / "other/libmid.dylib",
        needs={"@rpath/libdep.dylib": ["_f"], "/usr/lib/libSystem.B.dylib": ["_g"]},
    )
    top = macho(
        tmp_path / "top.dylib",
        needs={"@loader_path/other/libmid.dylib": []},
        rpaths=["/absent", "@loader_path/lib"],
    )
    result = check(top)
    assert result.status == 0
    assert links(result)["@rpath/libdep.dylib"]["path"] == str(dep)
    assert links(result)["/usr/lib/libSystem.B.dylib"]["status"] == "assumed"


def test_executable_path_is_the_programs_folder(tmp_path):
    macho(tmp_path / "lib/libdep.dylib")
    macho(tmp_path / "lib/deep/libmid.dylib", needs={"@executable_path/../lib/libdep.dylib": []})
    assert (
        check(
            macho(tmp_path / "bin/app", needs={"@loader_path/../lib/deep/libmid.dylib": []}, program=True)
        ).status
        == 0
    )


def test_without_an_rpath_a_dylib_beside_it_is_not_found(tmp_path):
    macho(tmp_path / "libdep.dylib")
    assert faults(check(macho(tmp_path / "top.dylib", needs={"@rpath/libdep.dylib": []}))) == [
        ("library-not-on-path", "libdep.dylib")
    ]


def test_a_weak_dylib_may_be_absent(tmp_path):
    result = check(macho(tmp_path / "top.dylib", weak=["@loader_path/libweak.dylib"]))
    assert result.status == 0
    assert any("libweak.dylib" in note for note in result.json["notes"])


@pytest.mark.parametrize(
    ("cpus", "exports", "code"),
    [
        (["x86_64", "aarch64"], ["_f"], None),
        (["x86_64"], ["_f"], "library-architecture"),
        (["aarch64"], [], "library-mixed"),
    ],
)
def test_a_dylib_must_have_the_architecture_and_the_symbols(tmp_path, cpus, exports, code):
    macho(tmp_path / "libdep.dylib", cpus=cpus, exports=exports)
    result = check(macho(tmp_path / "top.dylib", needs={"@loader_path/libdep.dylib": ["_f"]}))
    assert faults(result) == ([(code, "libdep.dylib")] if code else [])


def test_a_search_too_large_to_follow_is_refused(tmp_path):
    needs = {f"@rpath/lib{i}.dylib": [] for i in range(1000)}
    top = macho(
        tmp_path / "top.dylib", needs=needs, rpaths=[f"/absent/{'x' * 2000}/{i}" for i in range(1000)]
    )
    assert faults(check(top)) == [("limit-exceeded", "library_search_bytes")]
