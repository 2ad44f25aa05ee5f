"""One compiled fixture for each rule of glibc's loader. Each is checked against the real dlopen too."""

import os
import subprocess

import pytest

from binaries import elf, for_another_cpu
from harness import ortkit
from loader.loading import check, check_against_dlopen, faults, links

DEP = "libdep.so.1"


def winner(result, name=DEP):
    link = links(result)[name]
    return link["path"], link["rule"]


@pytest.fixture
def copies(tmp_path):
    """The same library in the folders a and b."""
    return [str(elf(tmp_path / folder / DEP)) for folder in "ab"]


def test_rpath_comes_before_the_variable(tmp_path, copies):
    top = elf(tmp_path / "top.so", needs=[DEP], rpath="$ORIGIN/a")
    assert winner(check_against_dlopen(top, {"LD_LIBRARY_PATH": tmp_path / "b"})) == (copies[0], "RPATH")


def test_runpath_comes_after_the_variable(tmp_path, copies):
    top = elf(tmp_path / "top.so", needs=[DEP], runpath="${ORIGIN}/a")
    assert winner(check_against_dlopen(top)) == (copies[0], "RUNPATH")
    assert winner(check_against_dlopen(top, {"LD_LIBRARY_PATH": tmp_path / "b"})) == (
        copies[1],
        "LD_LIBRARY_PATH",
    )


def test_a_copy_that_may_not_be_read_is_passed_over(tmp_path, copies):
    launcher = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    top = elf(tmp_path / "top.so", needs=[DEP], runpath="$ORIGIN/a:$ORIGIN/b")
    (tmp_path / "a" / DEP).chmod(0)
    assert winner(check_against_dlopen(top, launcher=launcher)) == (copies[1], "RUNPATH")
    (tmp_path / "b" / DEP).unlink()
    result = check_against_dlopen(top, launcher=launcher)
    assert faults(result) == [("library-invalid", DEP)]
    assert "permission is denied" in result.finding["summary"]


def test_rpath_is_inherited(tmp_path, copies):
    top = elf(tmp_path / "top.so", needs=[elf(tmp_path / "a/libmid.so", needs=[DEP])], rpath="$ORIGIN/a")
    assert winner(check_against_dlopen(top)) == (copies[0], "RPATH")


def test_runpath_is_not_inherited(tmp_path, copies):
    top = elf(tmp_path / "top.so", needs=[elf(tmp_path / "a/libmid.so", needs=[DEP])], runpath="$ORIGIN/a")
    result = check_against_dlopen(top)
    assert faults(result) == [("library-not-on-path", DEP)]
    assert "needed by libmid.so <- top.so" in result.finding["evidence"]


def test_runpath_switches_inherited_rpath_off(tmp_path, copies):
    mid = elf(tmp_path / "a/libmid.so", needs=[DEP], runpath="$ORIGIN/../b")
    result = check_against_dlopen(elf(tmp_path / "top.so", needs=[mid], rpath="$ORIGIN/a"))
    assert winner(result) == (f"{tmp_path}/a/../b/{DEP}", "RUNPATH")


def test_origin_is_the_folder_of_the_link_and_not_of_its_target(tmp_path, copies):
    (tmp_path / "b/top.so").symlink_to(elf(tmp_path / "a/top.so", needs=[DEP], runpath="$ORIGIN"))
    assert winner(check_against_dlopen(tmp_path / "b/top.so"))[0] == copies[1]


def test_a_loaded_library_wins_by_its_name(tmp_path, copies):
    mid = elf(tmp_path / "a/libmid.so", needs=[DEP], runpath="$ORIGIN/../b")
    top = elf(tmp_path / "top.so", needs=[mid, DEP], runpath="$ORIGIN/a")
    inner = links(check_against_dlopen(top))["libmid.so"]["needs"][0]
    assert (inner["path"], inner["rule"]) == (copies[0], "already loaded")


def test_an_empty_entry_is_the_working_directory(tmp_path, copies):
    top = elf(tmp_path / "top.so", needs=[DEP])
    assert (
        winner(check_against_dlopen(top, {"LD_LIBRARY_PATH": "/nowhere;"}, tmp_path / "b"))[0] == f"./{DEP}"
    )


def test_a_need_with_a_slash_is_a_path(tmp_path, copies):
    top = elf(tmp_path / "top.so", needs=[f"$ORIGIN/b/{DEP}"], rpath="$ORIGIN/a")
    assert winner(check_against_dlopen(top), f"$ORIGIN/b/{DEP}") == (copies[1], "by path")


def test_the_cache_finds_the_systems_libraries_unless_nodefaultlib(tmp_path):
    assert (
        winner(check_against_dlopen(elf(tmp_path / "top.so", needs=["libutil.so.1"])), "libutil.so.1")[1]
        == "ld.so.cache"
    )
    barred = elf(tmp_path / "barred.so", needs=["libutil.so.1"], flags=["-Wl,-z,nodefaultlib"])
    assert check_against_dlopen(barred).status == 4


def test_a_subfolder_for_the_cpu_comes_first(tmp_path, copies):
    elf(tmp_path / "a/glibc-hwcaps/x86-64-v2" / DEP)
    check_against_dlopen(elf(tmp_path / "top.so", needs=[DEP], runpath="$ORIGIN/a"))


def test_another_architecture_is_passed_over_and_named_if_it_is_all_there_is(tmp_path, copies):
    top = elf(tmp_path / "top.so", needs=[DEP], runpath="$ORIGIN/a:$ORIGIN/b")
    for_another_cpu(tmp_path / "a" / DEP)
    assert winner(check_against_dlopen(top))[0] == copies[1]
    (tmp_path / "b" / DEP).unlink()
    result = check_against_dlopen(top)
    assert faults(result) == [("library-architecture", DEP)]
    assert "s390x" in result.finding["summary"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "empty"),
        (b"libdep.so.1.2", "symbolic link"),
        (b"version https://git-lfs.github.com/spec/v1\n", "LFS"),
        (None, "cut short"),
    ],
)
def test_a_bad_file_ends_the_search(tmp_path, copies, content, words):
    bad = tmp_path / "a" / DEP
    bad.write_bytes(bad.read_bytes()[:5000] if content is None else content)
    result = check_against_dlopen(elf(tmp_path / "top.so", needs=[DEP], runpath="$ORIGIN/a:$ORIGIN/b"))
    assert faults(result) == [("library-invalid", DEP)]
    assert words in result.finding["summary"]


def test_symbols_are_checked_against_the_copy_that_wins(tmp_path):
    elf(tmp_path / "a" / DEP, defines=["old"])
    top = elf(
        tmp_path / "top.so",
        uses=["newer"],
        needs=[elf(tmp_path / "b" / DEP, defines=["newer"])],
        runpath="$ORIGIN/b",
    )
    assert check_against_dlopen(top).status == 0
    result = check_against_dlopen(top, {"LD_LIBRARY_PATH": tmp_path / "a"})
    assert faults(result) == [("library-mixed", DEP)]
    assert "newer" in result.finding["summary"]
    assert f"another copy: {tmp_path}/b/{DEP}" in result.finding["evidence"]


def test_symbols_are_read_without_section_headers(tmp_path):
    dep = elf(tmp_path / DEP, defines=["f", "g"], flags=["-Wl,--hash-style=gnu"])
    top = elf(
        tmp_path / "top.so", uses=["f", "g"], needs=[dep], runpath="$ORIGIN", flags=["-Wl,--hash-style=sysv"]
    )
    for file in [dep, top]:
        content = file.read_bytes()
        file.write_bytes(content[:40] + bytes(8) + content[48:60] + bytes(4) + content[64:])
    assert check_against_dlopen(top).status == 0
    elf(dep, defines=["f"])
    assert faults(check_against_dlopen(top)) == [("library-mixed", DEP)]


def test_a_symbol_may_come_from_a_sibling_or_the_c_library_or_be_weak(tmp_path):
    weak = "__attribute__((weak)) int absent(void); int (*const p)(void) = absent;\n"
    user = elf(tmp_path / "libuser.so", uses=["f", "rand"], code=weak)
    top = elf(tmp_path / "top.so", needs=[user, elf(tmp_path / DEP, defines=["f"])], runpath="$ORIGIN")
    assert check_against_dlopen(top).status == 0


def test_a_symbol_version_must_be_defined(tmp_path):
    top = elf(
        tmp_path / "top.so",
        uses=["f"],
        needs=[elf(tmp_path / DEP, defines=["f"], version="DEP_2")],
        runpath="$ORIGIN",
    )
    assert check_against_dlopen(top).status == 0
    elf(tmp_path / DEP, defines=["f"], version="DEP_1")
    result = check_against_dlopen(top)
    assert faults(result) == [("library-mixed", DEP)]
    assert "DEP_2" in result.finding["summary"]


def test_a_newer_release_under_the_old_name_is_told_apart(tmp_path):
    old = elf(tmp_path / "libcufft.so.11", defines=["f"], version="libcufft.so.11")
    top = elf(tmp_path / "top.so", uses=["f"], needs=[old], runpath="$ORIGIN")
    elf(old, defines=["f"], version="libcufft.so.12", soname="libcufft.so.12")
    assert faults(check_against_dlopen(top)) == [("library-version", "libcufft.so.11")]


def test_a_newer_glibc_is_the_systems_fault(tmp_path):
    future = elf(tmp_path / "future/libc.so.6", defines=["rand"], version="GLIBC_2.99")
    result = check_against_dlopen(elf(tmp_path / "top.so", uses=["rand"], needs=[future]))
    assert faults(result) == [("system-runtime", "libc.so.6")]
    assert "GLIBC_2.99" in result.finding["summary"]


def test_a_build_for_musl_is_the_systems_fault(tmp_path):
    result = check_against_dlopen(elf(tmp_path / "top.so", needs=["libc.musl-x86_64.so.1"]))
    assert result.finding["code"] == "system-runtime"
    assert "built for musl" in result.finding["summary"]


def test_a_cycle_ends(tmp_path):
    elf(tmp_path / "libb.so", needs=["liba.so", "libb.so"], runpath="$ORIGIN")
    assert check_against_dlopen(elf(tmp_path / "liba.so", needs=["libb.so"], runpath="$ORIGIN")).status == 0


def test_every_fault_is_named_at_once(tmp_path):
    elf(tmp_path / "lib/libold.so.1")
    elf(tmp_path / "lib/libunlinked.so.3.1", soname="libunlinked.so.3")
    elf(tmp_path / "libbeside.so")
    (tmp_path / "lib/libdangling.so").symlink_to("gone")
    names = ["libabsent.so", "libold.so.2", "libunlinked.so.3", "libbeside.so", "libdangling.so"]
    result = check_against_dlopen(
        elf(tmp_path / "top.so", needs=names, runpath="$ORIGIN/lib"), {"LD_LIBRARY_PATH": "/no/such"}
    )
    codes = [
        "library-missing",
        "library-version",
        "library-not-on-path",
        "library-not-on-path",
        "library-missing",
    ]
    assert faults(result) == list(zip(codes, names, strict=True))
    assert "sought in LD_LIBRARY_PATH: /no/such (no such folder)" in result.finding["evidence"]
    assert all(finding["fix"] for finding in result.json["findings"])


def test_the_suggested_command_mends_it(tmp_path):
    folder = tmp_path / "it's here"
    top = elf(folder / "top.so", needs=[elf(folder / DEP)])
    command = check(top).finding["fix"][0]
    path = subprocess.run(
        ["sh", "-c", f'{command}; printf %s "$LD_LIBRARY_PATH"'], env={}, capture_output=True, text=True
    ).stdout
    assert check_against_dlopen(top, {"LD_LIBRARY_PATH": path}).status == 0


def test_a_search_folder_counts_as_the_start_of_the_path(tmp_path, copies):
    top = elf(tmp_path / "top.so", needs=[DEP])
    assert winner(check(top, "--search", tmp_path / "b", env={"LD_LIBRARY_PATH": tmp_path / "a"})) == (
        copies[1],
        "search folder",
    )


def test_linking_a_provider_directly_is_a_fault(tmp_path):
    provider = elf(tmp_path / "libonnxruntime_providers_cuda.so", uses=["Provider_GetHost"])
    result = check_against_dlopen(elf(tmp_path / "top.so", needs=[provider], runpath="$ORIGIN"))
    assert faults(result) == [("runtime-conflict", provider.name)]


def test_a_python_module_takes_its_symbols_from_python(tmp_path):
    result = check(elf(tmp_path / "module.so", defines=["PyInit_module"], uses=["PyList_New"]))
    assert result.status == 0
    assert "not checked" in result.json["notes"][0]


def test_the_tree_is_drawn(tmp_path):
    mid = elf(tmp_path / "libmid.so", needs=["libgone\x1b.so"])
    result = ortkit("doctor", "--library", elf(tmp_path / "top.so", needs=[mid], runpath="$ORIGIN"))
    assert result.stdout.splitlines()[1:3] == [
        f"└── libmid.so  {mid} [RUNPATH]",
        "    └── libgone\\x1b.so  missing",
    ]
    assert "\x1b" not in result.stdout


@pytest.mark.parametrize("name", ["absent", "folder", "pipe", "loop"])
def test_what_is_no_file_gives_a_finding(tmp_path, name):
    (tmp_path / "folder").mkdir()
    (tmp_path / "loop").symlink_to("loop")
    subprocess.run(["mkfifo", tmp_path / "pipe"], check=True)
    assert faults(check(tmp_path / name)) == [
        ("library-missing" if name in {"absent", "loop"} else "library-invalid", name)
    ]
