"""Each way of installing, into a fresh environment outside the checkout, which is never activated."""

import json
import os
import re
import shutil
import sys
import zipfile

import numpy as np
import pytest

import harness
from docs import snippets

NUMPY = f"numpy=={np.__version__}"
# The caches of pip and ccache are the real ones, not those of the test's own home.
CLEAN = {"PYTHONPATH": None, "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME")}


def call(*command, **options):
    result = harness.run(*command, **{"env": CLEAN, **options})
    assert result.status == 0, result.stdout + result.stderr
    return result.stdout


def pip_install(python, *arguments, **options):
    call(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", *arguments, **options)


@pytest.fixture
def wheel():
    (found,) = (harness.ROOT / "build/dist").glob("ortkit-*.whl")
    return found


@pytest.fixture
def python(tmp_path):
    call(sys.executable, "-m", "venv", "--without-pip", tmp_path / "an environment")
    return tmp_path / "an environment/bin/python"


@pytest.fixture
def runtime_used(tmp_path):
    """Runs the manual's first example and the command, and returns the runtime that both used."""
    shutil.copy(harness.REC, tmp_path / "rec.onnx")
    example = next(snippets.read(harness.ROOT / "docs/python.md")).code
    example += "assert y.shape == (1, 40, 6625) and (y == next(iter(outputs.values()))).all()\n"

    def check(python, command, **variables):
        options = {"cwd": tmp_path, "env": {**CLEAN, "PATH": "/nowhere", **variables}}
        path = call(python, "-c", example + "print(session.runtime.path)", **options).splitlines()[-1]
        assert (
            json.loads(call(*command, "inspect", "rec.onnx", "--json", **options))["runtime"]["path"] == path
        )
        return path

    return check


def test_the_wheel_keeps_to_its_own_folders_and_needs_no_onnxruntime(wheel):
    with zipfile.ZipFile(wheel) as archive:
        folders = {name.split("/")[0] for name in archive.namelist()}
        (info,) = folders - {"ortkit", "_ortkit_launcher"}
        metadata = archive.read(f"{info}/METADATA").decode()
    assert re.findall(r"^Requires-Dist: ([\w-]+)[^;\n]*$", metadata, re.M) == ["numpy"]


def test_the_wheel_works_alone_and_then_prefers_an_installed_runtime(wheel, python, runtime_used):
    command = [python.with_name("ortkit")]
    pip_install(python, wheel, NUMPY)
    assert "site-packages/ortkit/lib/ortkit/libonnxruntime" in runtime_used(python, command)
    assert harness.run(*command, "inspect", "absent.onnx", env=CLEAN).status == 3
    pip_install(python, "--no-deps", "onnxruntime==1.24.2")
    assert runtime_used(python, command).endswith("site-packages/onnxruntime/capi/libonnxruntime.so.1.24.2")


def test_a_user_install_finds_a_runtime_elsewhere_on_the_path(wheel, tmp_path, runtime_used):
    python = sys._base_executable
    variables = {"PYTHONUSERBASE": tmp_path / "user", "PIP_BREAK_SYSTEM_PACKAGES": "1"}
    pip_install(python, "--user", "--ignore-installed", wheel, NUMPY, env=CLEAN | variables)
    shutil.copytree(harness.RUNTIMES["oldest"], tmp_path / "target/onnxruntime/capi")
    (tmp_path / "target/onnxruntime/__init__.py").write_text("raise SystemExit('imported')")
    for command in [[tmp_path / "user/bin/ortkit"], [python, "-m", "ortkit"]]:
        assert runtime_used(python, command, **variables, PYTHONPATH=tmp_path / "target").endswith("1.17.3")


def test_pip_builds_it_from_a_git_url(python, tmp_path, runtime_used):
    repository = tmp_path / "repository"
    call("git", "init", repository)
    git = ["git", f"--git-dir={repository}/.git", f"--work-tree={harness.ROOT}"]
    call(*git, "add", "--all")  # the tree as it is now, committed or not
    call(*git, "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "--message=tree")
    # With these, ccache sees the same relative paths as in the checkout.
    variables = {"TMPDIR": tmp_path, "CCACHE_BASEDIR": tmp_path}
    pip_install(python, f"git+{repository.as_uri()}", NUMPY, env=CLEAN | variables, timeout=3600)
    assert "site-packages/ortkit/lib/ortkit/" in runtime_used(python, [python.with_name("ortkit")])
