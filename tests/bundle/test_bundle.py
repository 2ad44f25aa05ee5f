"""A bundle of the real runtime. `make test-bundle` has the rest."""

from bundle.bundles import at_the_customers, libraries_of, licences_of, made, with_command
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
