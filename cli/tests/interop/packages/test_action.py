"""Runs the steps of action.yml as a GitHub runner does, and lints the release workflow."""

import hashlib
import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

EXPRESSION = re.compile(r"\$\{\{ (\S+) \}\}")


class Runner:
    def __init__(self, user, root):
        self.user = user
        self.root = root
        self.action = yaml.safe_load((root / "action.yml").read_text())
        self.context = {"github.action_repository": "owner/name", "github.action_ref": "main"}

    def expand(self, text):
        return EXPRESSION.sub(lambda match: self.context[match[1]], text)

    def use(self, code=0, **inputs):
        """Gives what the last step printed. That step must end with `code`."""
        inputs = {name.replace("_", "-"): str(value) for name, value in inputs.items()}
        assert inputs.keys() <= self.action["inputs"].keys()
        for name, description in self.action["inputs"].items():
            self.context[f"inputs.{name}"] = inputs.get(name, description["default"])
        conditions = {None: True, "inputs.run != ''": "run" in inputs}
        *first, last = [it for it in self.action["runs"]["steps"] if conditions[it.get("if")]]
        for step in first:
            self.run_step(step, 0)
        return self.run_step(last, code)

    def run_step(self, step, code):
        assert step["shell"] == "bash"
        assert "${{" not in step["run"], "an expression in a script is open to injection"
        home = self.user.home
        files = {name: home / name for name in ("GITHUB_PATH", "GITHUB_OUTPUT")}
        for file in files.values():
            file.write_text("")
        printed = self.user.run(
            *("env", "--chdir", self.expand(step.get("working-directory", "."))),
            *("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]),
            code=code,
            **{name: self.expand(value) for name, value in step["env"].items()},
            **files,
            GITHUB_ACTION_PATH=self.root,
            GITHUB_SERVER_URL=(home / "server").as_uri(),
            RUNNER_OS="Linux",
            RUNNER_TEMP=home,
        )
        for directory in files["GITHUB_PATH"].read_text().splitlines():
            self.user.add_to_path(directory)
        for line in files["GITHUB_OUTPUT"].read_text().splitlines():
            name, value = line.split("=", 1)
            self.context[f"steps.{step['id']}.outputs.{name}"] = value
        return printed

    def output(self, name):
        return self.expand(self.action["outputs"][name]["value"])


@pytest.fixture
def runner(user, root):
    return Runner(user, root)


@pytest.fixture
def tarball(packed):
    [path] = packed("archive").glob(f"*-{platform.machine()}-linux.tar.gz")
    return path


def test_it_fails_on_a_finding_and_takes_its_inputs_as_text(runner, user, tarball, root):
    project = user.home / "project"
    shutil.copytree(root / "cli/tests/interop/wgpu_suite", project)
    printed = runner.use(
        package=user.copy(tarball).rename(user.home / "$(touch injected).tar.gz").name,
        options="--check\n--sarif '$(touch injected) *.sarif'",
        working_directory="project",
        run='name="test_kernels.py"\npytest -q "$name"',
        code=1,
    )
    assert "4 passed" in printed
    assert "hornito: 1 finding in 3 checked dispatches" in printed
    assert (project / "$(touch injected) *.sarif").exists()
    assert not list(user.home.rglob("injected"))


def test_by_default_it_fails_if_nothing_was_checked(runner, tarball):
    assert "nothing was checked" in runner.use(package=tarball, run="true", code=1)


def test_a_failed_line_or_a_bad_option_fails_the_step(runner, tarball):
    runner.use(package=tarball, options="", run="(exit 7) | true\ntrue", code=7)
    assert "quote" in runner.use(
        package=tarball, options="--threads 1 '--check", run="true", code=1
    )


def test_at_a_tag_it_installs_that_release_if_the_checksum_agrees(runner, user, tarball):
    tag = runner.context["github.action_ref"] = "v" + tarball.name.split("-")[1]
    release = user.home / "server/owner/name/releases/download" / tag
    release.mkdir(parents=True)
    shutil.copy(tarball, release)

    (release / "SHA256SUMS").write_text(f"{'0' * 64}  {tarball.name}\n")
    assert "FAILED" in runner.use(code=1)
    digest = hashlib.sha256(tarball.read_bytes()).hexdigest()
    (release / "SHA256SUMS").write_text(f"{digest}  {tarball.name}\n{'0' * 64}  other.whl\n")
    runner.use()
    assert user.run("hornito", "--version") == f"hornito {tag[1:]}\n"
    manifest = runner.output("manifest")
    assert "= Hornito" in user.run("vulkaninfo", "--summary", VK_DRIVER_FILES=manifest)


@pytest.mark.release
def test_at_another_ref_it_builds_its_source(runner, user, root):
    user.add_to_path(Path(shutil.which("cargo")).parent)
    # Optimising would only take time.
    user.environment["CARGO_PROFILE_RELEASE_OPT_LEVEL"] = "0"
    user.environment["CARGO_TARGET_DIR"] = str(root / "target/packaging/action")
    assert "= Hornito" in runner.use(options="", run="vulkaninfo --summary")


@pytest.mark.skipif(not shutil.which("micromamba"), reason="actionlint comes from conda-forge")
def test_actionlint_accepts_the_workflow_and_the_manuals_use_of_the_action(
    from_conda, root, tmp_path
):
    # actionlint reads an action only through a workflow that uses it by its path.
    shutil.copytree(root / ".github", tmp_path / ".github")
    shutil.copy(root / "action.yml", tmp_path)
    (tmp_path / ".git").mkdir()
    [example] = re.findall(r"```yaml\n(.*?)```", (root / "docs/install.md").read_text(), re.DOTALL)
    example, count = re.subn(r"uses: OWNER/\S+", "uses: ./", example)
    assert count == 1
    (tmp_path / ".github/workflows/example.yml").write_text(example)
    subprocess.run([from_conda("actionlint=1.7.12") / "bin/actionlint"], cwd=tmp_path, check=True)
