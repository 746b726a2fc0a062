"""The npm package, in a new project."""

import json
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest

#: Counts SIGINTs. SIGTERM ends it, and is passed on after any SIGINT that came before.
COUNTER = """
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
print("ready", flush=True)
count = 0
while signal.sigwait([signal.SIGINT, signal.SIGTERM]) == signal.SIGINT:
    count += 1
    print("interrupted", flush=True)
raise SystemExit(count)
"""


@pytest.fixture(scope="module")
def user(npm_user):
    return npm_user


def evaluate(user, program, **options):
    return user.run("node", "--input-type=module", "--eval", program, **options)


def test_npx_runs_an_app_on_the_driver_and_gives_its_code(user):
    app = ["sh", "-c", "vulkaninfo --summary; exit 7"]
    assert "= Hornito" in user.run("npx", "--offline", "hornito", "run", "--", *app, code=7)


def test_it_has_types_and_licences_and_no_script(user):
    directory = user.home / "node_modules/hornito"
    package = json.loads((directory / "package.json").read_text())
    assert not {"scripts", "dependencies"} & package.keys()
    assert (directory / package["types"]).exists()
    assert "ash " in (directory / "THIRD-PARTY-LICENSES.txt").read_text()


def test_the_module_chooses_the_driver(user):
    program = """
import { execFileSync } from "node:child_process";
import { command, environment, manifest } from "hornito";
Object.assign(process.env, environment());
console.log(command(), manifest(), `${execFileSync("vulkaninfo", ["--summary"])}`);
"""
    printed = evaluate(user, program, VK_LOADER_DRIVERS_DISABLE="*")
    assert "= Hornito" in printed
    assert f"{user.home}/node_modules/hornito/bin/" in printed


@pytest.mark.parametrize(
    ("number", "code"),
    [
        (signal.SIGINT, -signal.SIGINT),
        (signal.SIGTERM, -signal.SIGTERM),
        (signal.SIGHUP, -signal.SIGHUP),
        (signal.SIGUSR1, 128 + signal.SIGUSR1),
    ],
)
def test_a_signal_reaches_the_app_and_ends_the_wrapper_as_it_ends_the_command(user, number, code):
    app = ["sh", "-c", "echo ready; exec sleep 600"]
    options = {"stdout": subprocess.PIPE, "start_new_session": True}
    with user.start("hornito", "run", "--", *app, **options) as process:
        process.stdout.readline()
        process.send_signal(number)
        # The pipe closes only when the app has ended too.
        assert process.stdout.read() == b""
    assert process.returncode == code


def test_control_c_interrupts_the_app_once(user):
    keyboard, terminal = pty.openpty()
    command = ["setsid", "--ctty", "hornito", "run", "--", sys.executable, "-c", COUNTER]
    with user.start(*command, stdin=terminal, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        os.write(keyboard, b"\x03")
        assert process.stdout.readline() == b"interrupted\n"
        process.terminate()
        process.stdout.read()
    os.close(keyboard)
    os.close(terminal)
    assert process.returncode == 1


def test_a_missing_loader_is_named(user, without_loader):
    assert "libvulkan1" in user.run("hornito", "run", "--", "true", **without_loader)


def test_another_system_is_told_so(user):
    (user.home / "mac.cjs").write_text(
        'Object.defineProperty(process, "platform", {value: "darwin"})'
    )
    message = user.run("hornito", "--version", code=1, NODE_OPTIONS="--require ./mac.cjs")
    assert message.startswith("hornito: error: this package has no Hornito for darwin-")


def test_a_system_without_glibc_is_told_so(user, take_glibc_from):
    command = evaluate(user, 'import { command } from "hornito"; console.log(command())')
    take_glibc_from(Path(command.strip()))
    assert user.run("hornito", "--version", code=1).startswith("hornito: error: this build needs")
    assert "musl" in evaluate(user, 'import { manifest } from "hornito"; manifest()', code=1)
