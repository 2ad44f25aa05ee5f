"""A bundle of the real runtime. `make test-bundle` has the rest."""

from binaries import elf, for_another_cpu
from bundle.bundles import at_the_customers, bundle, libraries_of, licences_of, made, with_command
from harness import CLS, RUNTIMES
from machine.installs import faults


def test_a_moved_bundle_runs_with_an_empty_environment_and_doctor_checks_it(tmp_path):
    report = made(with_command(tmp_path / "app") / "any name", "--runtime", RUNTIMES["default"])
    [core] = libraries_of(report)
    assert licences_of(report) == {"onnxruntime/LICENSE", "onnxruntime/ThirdPartyNotices.txt"}
    app = (tmp_path / "app").rename(tmp_path / "中文 目录")

    result = at_the_customers(app / "ortkit", "run", CLS, "--shape", "x=1x3x48x192", "--random", "--json")
    assert (result.status, result.json["runtime"]["path"]) == (0, str(app / "any name" / core))

    doctor = [app / "ortkit", "doctor", "--backend", "cpu", "--json"]
    assert [entry["status"] for entry in at_the_customers(*doctor).json["bundles"]] == ["ok"]
    with (app / "any name" / core).open("r+b") as file:
        file.seek(-1, 2)  # no loader reads this byte
        file.write(b"\x7f")
    result = at_the_customers(*doctor)
    assert (result.status, faults(result)) == (4, [("library-invalid", core)])
    assert result.json["backends"][0]["status"] == "ok"

    assert faults(bundle(tmp_path / "again", "--runtime", app / "any name")) == [("library-invalid", core)]

    (app / "any name" / core).unlink()
    result = at_the_customers(app / "ortkit", "inspect", CLS, "--json", LD_LIBRARY_PATH=RUNTIMES["default"])
    assert (result.status, result.finding["subject"]) == (4, core)
    assert "pip" not in str(result.finding["fix"])


def test_a_bundle_for_another_cpu_is_passed_over(tmp_path):
    app = with_command(tmp_path / "line\nbreak")
    [core] = libraries_of(made(app / "a", "--runtime", RUNTIMES["default"]))
    made(app / "b", "--runtime", RUNTIMES["default"])
    for_another_cpu(app / "a" / core)
    result = at_the_customers(app / "ortkit", "bundle", "-o", tmp_path / "copy", "--json")
    assert result.json["runtime"]["path"] == str(app / "b" / core)


def test_an_operator_library_finds_what_was_bundled_with_it(tmp_path):
    needed = elf(tmp_path / "built/libneeded.so.1", defines=["f"])
    operators = elf(
        tmp_path / "built/libops.so",
        defines=["RegisterCustomOps"],
        uses=["f"],
        needs=[needed],
        runpath=needed.parent,
    )
    app = with_command(tmp_path / "app")
    made(app, "--runtime", RUNTIMES["default"], "--include", operators)
    needed.unlink()
    result = at_the_customers(
        app / "ortkit", "inspect", CLS, "--option", f"session.operator_libraries={app / 'libops.so'}"
    )
    assert result.status == 0, result.stderr
