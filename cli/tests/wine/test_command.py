"""The command, in what depends on Windows."""

import json
import os
import signal
import subprocess
import time

import pytest

PRIMES = (r".\primes.exe", r".\hornito.dll")
FAULTY = "hornito.exe script faulty.tcf"
FINDING = r"out-of-bounds at C:\game\shaders\next.comp:6"


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_ticking(file):
    """Whether `app.exe tick` still writes to the file."""
    before = file.stat().st_size
    time.sleep(1)
    return file.stat().st_size > before


def test_an_app_runs_checked_on_the_driver(desk):
    ran = desk.hornito("run", "--check", "--", *PRIMES)
    assert ran.returncode == 0, ran.stderr
    assert "device: Hornito" in ran.stdout and "which is correct" in ran.stdout
    assert "0 findings in 1 checked dispatch" in ran.stderr
    assert "`host-access` sees only" in ran.stderr


def test_a_check_that_is_asked_for_by_name_and_cannot_be_whole_fails_the_run(desk):
    ran = desk.hornito("run", "--check", "data-race,host-access", "--", *PRIMES)
    assert ran.returncode == 1 and "unchecked" in ran.stderr, ran.stderr
    (desk.path / "known.txt").write_text("unchecked host-access\n")
    ran = desk.hornito("run", "--check", "host-access", "--suppress", "known.txt", "--", *PRIMES)
    assert ran.returncode == 0, ran.stderr


def test_a_variable_counts_in_any_letter_case(desk):
    ran = desk.run(*PRIMES, env={"hornito_check": "all"})
    assert ran.returncode == 0 and "0 findings in 1 checked dispatch" in ran.stderr, ran.stderr


def test_a_script_runs_and_its_finding_fails_it(desk):
    ran = desk.hornito("script", "clean.tcf")
    assert ran.returncode == 0 and "values[3] = 4" in ran.stdout, ran
    ran = desk.hornito("script", desk.spelt("faulty.tcf"), "--check", "all")
    assert ran.returncode == 1 and r"C:\game\shaders\next.comp:6" in ran.stderr, ran


@pytest.mark.parametrize(
    "place", [r"C:\game\shaders\next.comp:6", "next.comp:6", "shaders/next.comp:6"]
)
def test_the_debugger_stops_at_a_file_and_line(desk, place):
    ran = desk.hornito(
        "debug", "clean.tcf", typed=f"break {place}\r\ncontinue\r\nprint values[0]\r\nquit\r\n"
    )
    assert ran.returncode == 0, ran
    assert "values[index] = int(index) + 1;" in ran.stdout.partition("(hornito) continue")[2], (
        ran.stdout
    )


@pytest.mark.parametrize("place", ["next.comp:6", "shaders/next.comp", r"shaders\next.comp:6"])
def test_a_suppression_names_a_file_with_either_slash(desk, place):
    (desk.path / "known.txt").write_text(f"out-of-bounds {place}\n")
    ran = desk.hornito("script", "faulty.tcf", "--check", "all", "--suppress", "known.txt")
    assert ran.returncode == 0 and "out-of-bounds" not in ran.stderr, ran.stderr


def test_a_batch_file_is_found_by_its_bare_name_and_hides_no_finding(desk):
    (desk.path / "bin").mkdir()
    (desk.path / "bin/npm").write_text("#!/bin/sh\nexit 3\n")
    desk.batch("bin/npm.cmd", "echo got %1", f"{FAULTY} 2>NUL", "exit /b 0")
    ran = desk.hornito(
        "run", "--sarif", "out.sarif", "--", "npm", "test", env={"WINEPATH": desk.spelt("bin")}
    )
    assert ran.returncode == 1 and "got test" in ran.stdout and FINDING in ran.stderr, ran
    [result] = json.loads((desk.path / "out.sarif").read_text())["runs"][0]["results"]
    assert (
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
        == "file:///C:/game/shaders/next.comp"
    )
    assert desk.hornito("run", "--", "absent").returncode == 127


def test_processes_that_have_lost_their_environment_report_to_one_file(desk):
    ran = desk.hornito("run", "--report", "report.jsonl", "--", "app", "bare", *[FAULTY] * 6)
    assert ran.returncode == 1 and "1 finding in 6 checked dispatches" in ran.stderr, ran.stderr
    lines = (desk.path / "report.jsonl").read_text().splitlines()
    assert [json.loads(line)["kind"] for line in lines] == ["out-of-bounds"] * 6


def test_each_run_of_a_sweep_is_found_and_its_output_passed_on(desk):
    app = ["app", "bare", "hornito.exe script clean.tcf"]
    ran = desk.hornito("run", "--subgroup-size", "8,32", "--same-output", "--", *app)
    assert ran.returncode == 0 and ran.stdout.count("values[3] = 4") == 2, ran


def test_several_processes_leave_one_record_of_coverage(desk):
    app = ["app", "bare", *["hornito.exe script clean.tcf"] * 3]
    ran = desk.hornito("run", "--coverage", "lines.lcov", "--", *app)
    assert ran.returncode == 0, ran.stderr
    lines = (desk.path / "lines.lcov").read_text().splitlines()
    assert lines.count("DA:6,1") == lines.count("end_of_record") == 1, lines


def test_a_baseline_accepts_an_old_finding(desk):
    run = ["run", "--baseline", "known.json"]
    assert desk.hornito(*run, "--update-baseline", "--", *FAULTY.split()).returncode == 0
    ran = desk.hornito(*run, "--", *FAULTY.split())
    assert ran.returncode == 0 and "baseline" in ran.stderr, ran.stderr


def test_a_run_that_checks_nothing_fails(desk):
    ran = desk.hornito("run", "--check", "--", "app", "exit", "0")
    assert ran.returncode == 1 and "nothing was checked" in ran.stderr


@pytest.mark.parametrize("code", [3, 256, 0xC0000005])
def test_an_exit_code_keeps_all_its_bits(desk, code):
    desk.batch("test.cmd", f"hornito.exe run -- app exit {code}", "echo %ERRORLEVEL%")
    ran = desk.run("cmd", "/c", "test.cmd")
    assert int(ran.stdout) % 2**32 == code
    assert ("ended by exception 0xC0000005" in ran.stderr) == (code == 0xC0000005)


def test_a_capture_replays(desk):
    ran = desk.hornito("run", "--capture", "my bugs", "--", *FAULTY.split())
    assert r'hornito script "my bugs\dispatch-1.tcf"' in ran.stderr, ran.stderr
    ran = desk.hornito("script", r"my bugs\dispatch-1.tcf")
    assert ran.returncode == 1 and "out-of-bounds" in ran.stderr


def test_the_debugger_attends_an_app(desk):
    ran = desk.hornito("run", "--debug", "--", *FAULTY.split(), typed="quit\n")
    assert (
        ran.returncode == 1
        and "debugging a replay" in ran.stderr
        and "(hornito) quit" in ran.stdout
    ), ran


def test_a_list_of_plugins_keeps_its_drive_letters(desk):
    os.link(desk.path / "journal.dll", desk.path / "other.dll")
    one = desk.hornito(
        "run", "--plugins", "journal.dll", "--", "hornito.exe", "script", "clean.tcf"
    )
    both = f"{desk.spelt('journal.dll')};{desk.spelt('other.dll')}"
    two = desk.hornito("run", "--plugins", both, "--", "hornito.exe", "script", "clean.tcf")
    assert one.returncode == two.returncode == 0, two.stderr
    assert len(two.stdout) > len(one.stdout) > len(desk.hornito("script", "clean.tcf").stdout)


def test_the_manifest_names_the_library_beside_the_command_or_an_unpacked_one(desk):
    """This needs the plain build, since a package's command carries no copy."""

    def library():
        path = desk.hornito("manifest").stdout.strip()
        assert path.startswith(desk.spelt("cache"))
        manifest = desk.path / "cache/hornito" / path.rpartition("\\")[2]
        return json.loads(manifest.read_text())["ICD"]["library_path"]

    assert library() == desk.spelt("hornito.dll")
    (desk.path / "hornito.dll").unlink()
    assert library().startswith(desk.spelt("cache"))
    assert "device: Hornito" in desk.run("primes.exe", library()).stdout


def test_ctrl_c_ends_the_app_and_the_sweep_and_the_summary_is_written(desk):
    words = ["run", "--sarif", "out.sarif", "--subgroup-size", "8,32", "--", "app", "tick", "ticks"]
    with (desk.path / "log").open("w") as log:
        command = desk.start("hornito.exe", *words, stdout=log, stderr=log, start_new_session=True)
    wait_until((desk.path / "ticks").exists)
    # Wine turns this signal into Ctrl-C, and a terminal sends it to the whole group.
    os.killpg(command.pid, signal.SIGINT)
    assert command.wait(60) != 0
    log = (desk.path / "log").read_text()
    assert "run 1 of 2" in log and "run 2 of 2" not in log and "0 findings" in log, log
    assert json.loads((desk.path / "out.sarif").read_text())["runs"]


def test_killing_the_command_ends_all_that_it_started(desk):
    ticks = desk.path / "ticks"
    command = desk.start(
        "hornito.exe", "run", "--", "app", "bare", "app.exe tick ticks", stderr=subprocess.DEVNULL
    )
    wait_until(ticks.exists)
    command.kill()
    command.wait()
    time.sleep(2)
    assert not is_ticking(ticks)


def test_what_an_app_leaves_behind_lives_on(desk):
    assert desk.hornito("run", "--", "app", "leave", "app.exe tick ticks").returncode == 0
    wait_until((desk.path / "ticks").exists)
    wait_until(lambda: is_ticking(desk.path / "ticks"))
    (desk.path / "stop").touch()


@pytest.mark.skipif(
    not os.environ.get("WINDOWS_LOADER"), reason="WINDOWS_LOADER names no loader of Khronos's"
)
def test_an_app_finds_the_driver_through_the_loader(desk):
    (desk.path / "vulkan-1.dll").symlink_to(os.environ["WINDOWS_LOADER"])
    native = {"WINEDLLOVERRIDES": os.environ["WINEDLLOVERRIDES"] + ";vulkan-1=n"}
    ran = desk.hornito("run", "--check", "--", "primes", env=native)
    assert ran.returncode == 0 and "device: Hornito" in ran.stdout, ran
    # Wine keeps the host's VK_ variables from a Windows program.
    desk.batch("test.cmd", r"set VK_DRIVER_FILES=%CD%\hornito_icd.json", "primes.exe")
    ran = desk.run("cmd", "/c", "test.cmd", env=native)
    assert ran.returncode == 0 and "device: Hornito" in ran.stdout, ran
