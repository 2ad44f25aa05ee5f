"""ortkit inside another CMake project, as in docs/platforms.md. `make test-packages` runs this."""

import json
import re
import shutil

import pytest

from harness import BUILD, ROOT
from packages.users import assert_front_door_runs, block, must, write_project

# Compiling the library again would take minutes, so this launcher hands over the objects of the main build.
REUSE = """#!/bin/sh
for word; do
  case $previous in -o) object=$word ;; -MF) depends=$word ;; esac
  previous=$word
done
built="{build}/src/CMakeFiles/ortkit_objects.dir/${{object#*/ortkit_objects.dir/}}"
[ -f "$built" ] || exec "$@"
cp "$built" "$object" && echo "$object:" > "$depends"
"""

STRICT = "add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wpadded -Werror)\n"
OWN_FOLDERS = "".join(
    f"set(CMAKE_{kind}_OUTPUT_DIRECTORY ${{CMAKE_BINARY_DIR}}/bin)\n" for kind in ["RUNTIME", "LIBRARY"]
)


@pytest.mark.parametrize(
    ("way", "folders", "program", "runtime"),
    [
        ("add_subdirectory", "", "app", "ortkit/lib/ortkit"),
        ("FetchContent", OWN_FOLDERS, "bin/app", "lib/ortkit"),
    ],
    ids=["add_subdirectory", "FetchContent"],
)
def test_it_builds_and_leaks_nothing(tmp_path, way, folders, program, runtime):
    own_target = "add_library(unrelated OBJECT unrelated.cpp)\ninstall(FILES main.cpp DESTINATION share)\n"
    app = write_project(tmp_path.resolve() / "app", STRICT + folders + block("cmake", way) + own_target)
    (app / "ortkit").symlink_to(ROOT)
    (app / "unrelated.cpp").touch()
    shutil.copy(ROOT / "examples/front_door/main.cpp", app)
    launcher = tmp_path / "reuse"
    launcher.write_text(REUSE.format(build=BUILD))
    launcher.chmod(0o755)

    build = app / "build"
    settings = [f"-DCMAKE_CXX_COMPILER_LAUNCHER={launcher}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    if re.search("CMAKE_UNITY_BUILD:BOOL=FALSE", (BUILD / "CMakeCache.txt").read_text()):
        settings.append("-DCMAKE_UNITY_BUILD=OFF")
    assert must("cmake", "-S", app, "-B", build, *settings).stderr == ""
    assert must("cmake", "--build", build).stderr == ""
    assert_front_door_runs(build / program, build / runtime)

    commands = {
        entry["file"]: entry["command"] for entry in json.loads((build / "compile_commands.json").read_text())
    }
    flags = [word for word in commands.pop(str(app / "unrelated.cpp")).split() if word.startswith("-")]
    assert flags == [*re.findall(r"-W\w+", STRICT), "-o", "-c"]
    assert not re.search("-D|-f|-w ", commands.pop(str(app / "main.cpp")).replace(str(tmp_path), ""))
    assert all(" -w " in command and "/cli/" not in file for file, command in commands.items())
    assert "CMAKE_BUILD_TYPE:STRING=\n" in (build / "CMakeCache.txt").read_text()
    must("cmake", "--install", build, "--prefix", tmp_path / "installed")
    assert [file.name for file in (tmp_path / "installed").rglob("*") if file.is_file()] == ["main.cpp"]
