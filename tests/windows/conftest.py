import shutil
import subprocess

import pytest

from windows.machine import BUILD, wine


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The installed tree, moved afterwards."""
    top = tmp_path_factory.mktemp("windows")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", top / "first"], check=True, capture_output=True)
    yield (top / "first").rename(top / "中文 目录")
    shutil.rmtree(top)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "中文 目录").mkdir()
    yield tmp_path / "中文 目录"
    shutil.rmtree(tmp_path)


@pytest.fixture
def ortkit(installed, folder):
    """Runs ortkit.exe with --json, in the test's own folder."""

    def call(*arguments, env=None, cwd=folder, **options):
        env = {"XDG_CACHE_HOME": folder / "缓存", "XDG_DATA_HOME": folder / "数据", **(env or {})}
        return wine(installed / "bin/ortkit.exe", *arguments, "--json", env=env, cwd=cwd, **options)

    return call
