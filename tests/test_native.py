"""Runs the GoogleTest programs, each suite in a process of its own: ONNX Runtime's state is per process."""

import json

import pytest

from harness import BUILD, CLS, ROOT, VULKAN, run

PROGRAMS = sorted({f"{source.parent.name}_test" for source in ROOT.glob("tests/*/*_test.cpp")})


def suites():
    for program in PROGRAMS:
        for line in run(BUILD / "bin" / program, "--gtest_list_tests").stdout.splitlines():
            if not line.startswith(" "):
                yield pytest.param(program, line.split()[0], id=f"{program}:{line.split()[0].rstrip('.')}")


@pytest.mark.parametrize(("program", "suite"), list(suites()))
def test_suite(program, suite, tmp_path):
    report = tmp_path / "report.json"
    result = run(
        BUILD / "bin" / program, f"--gtest_filter={suite}*", f"--gtest_output=json:{report}", env=VULKAN
    )
    assert result.status == 0, result.stdout + result.stderr
    cases = [case for group in json.loads(report.read_text())["testsuites"] for case in group["testsuite"]]
    assert cases
    if any(case["result"] == "SKIPPED" for case in cases):
        pytest.skip(result.stdout.split("Skipped", 1)[-1].strip().splitlines()[0])


def test_the_c_api_from_c():
    result = run(BUILD / "bin/c_api_check", BUILD / "models", CLS)
    assert (result.status, result.stderr) == (0, "")
    assert result.stdout.endswith(" checks passed\n")
