"""The measurements of whole apps. Each starts with an empty shader cache and checks the device."""

import json
import os
import subprocess
import time
from array import array
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from checks.journal import Event

from . import long_shader
from .catalog import APPS, BENCH_TOOLS
from .driver import Driver
from .install import ROOT, Prefix, execute
from .runner import Selection, run_check

#: Leaves out the ops whose cases take longer to run than to compile.
GGML_SAMPLE = Selection(only="^(?!FLASH_ATTN|ARGSORT|TOP_K)", sample=200)

THREADS = len(os.sched_getaffinity(0))

#: Figures by their labels.
Figures = dict[str, float]


class BenchmarkError(Exception):
    """A run gave a wrong result or used the wrong device, so its time means nothing."""


@dataclass(frozen=True)
class Trial:
    """One run of one benchmark on one driver, with a scratch folder of its own."""

    driver: Driver
    cache: Path
    folder: Path

    def install(self, app: str) -> Prefix:
        return APPS[app].recipe.install(app, self.cache)

    def tools(self) -> Path:
        return BENCH_TOOLS.install("bench", self.cache).path

    @property
    def settings(self) -> dict[str, str]:
        return {"MESA_SHADER_CACHE_DIR": str(self.folder / "shader-cache")}

    def check(self, app: str, selection: Selection, settings: dict[str, str]) -> float:
        """Runs some of an app's cases, which must pass, and returns the seconds taken."""
        python = self.install(app).python
        start = time.monotonic()
        progress = run_check(
            python,
            f"checks.{app}",
            self.driver,
            selection,
            self.folder / app,
            self.settings | settings,
        )
        if failures := progress.having(Event.FAILED):
            raise BenchmarkError(f"{app} failed: {failures}")
        return time.monotonic() - start

    def measure(self, *command: str | Path, **settings: str) -> tuple[str, float]:
        """Runs a program, and returns its output and its peak resident memory in MiB."""
        environment = self.driver.environment() | self.settings | settings
        log = self.folder / "errors.txt"
        with (
            log.open("w") as errors,
            subprocess.Popen(
                command,
                env=environment,
                cwd=self.folder,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            ) as process,
        ):
            assert process.stdout is not None
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            raise BenchmarkError(f"{command[0]} failed: {log.read_text()[-1000:]}")
        return output, usage.ru_maxrss / 1024

    def expect_device(self, name: str) -> None:
        if not name.startswith(self.driver.device_name):
            raise BenchmarkError(f"the device is '{name}', not '{self.driver.device_name}...'")


def ncnn_inference(trial: Trial, backend: str) -> Figures:
    command = (trial.install("ncnn").python, "-m", "checks.inference", backend)
    *_, device, milliseconds = trial.measure(*command, PYTHONPATH=str(ROOT))[0].splitlines()
    if backend == "vulkan":
        trial.expect_device(device)
    return {"ncnn, steady inference (ms)": float(milliseconds)}


def ncnn(trial: Trial) -> Figures:
    seconds = trial.check("ncnn", Selection(only="convnet/default"), {})
    return {"ncnn, cold, whole process (s)": seconds} | ncnn_inference(trial, "vulkan")


def llama_rates(trial: Trial, app: str, *placement: str, **settings: str) -> tuple[Figures, str]:
    """Runs the `llama-bench` of `app`, and returns its figures and the name of its device."""
    program = trial.install(app).conda / "bin/llama-bench"
    options = ("-m", str(trial.install("llama").path / "model.gguf"), "-t", str(THREADS))
    # llama-bench runs each test once before it times it, so no rate includes compiling.
    tests = ("-p", "32", "-n", "16", "-r", "1", "-o", "json")
    output, peak = trial.measure(program, *options, *placement, *tests, **settings)
    prompt, decode = json.loads(output)
    figures = {
        "llama.cpp, prompt (tokens/s)": prompt["avg_ts"],
        "llama.cpp, decoding (tokens/s)": decode["avg_ts"],
        "llama.cpp, peak memory (MiB)": peak,
    }
    return figures, decode["gpu_info"]


def llama(trial: Trial) -> Figures:
    figures, device = llama_rates(trial, "llama", "-ngl", "99")
    trial.expect_device(device)
    return figures


def llama_on_cpu(trial: Trial) -> Figures:
    backend = str(trial.install("ggml").path / "libggml-cpu.so.0")
    return llama_rates(trial, "ggml", "-dev", "none", "-ngl", "0", LD_PRELOAD=backend)[0]


def ggml_pipelines(trial: Trial) -> Figures:
    manifest = json.loads(trial.driver.manifest.read_text())
    library = manifest["ICD"]["library_path"]
    if "/" in library:
        library = str(trial.driver.manifest.parent / library)
    manifest["ICD"]["library_path"] = str(trial.tools() / "libstopwatch.so")
    stopwatch, log = trial.folder / "stopwatch.json", trial.folder / "times.txt"
    stopwatch.write_text(json.dumps(manifest))
    settings = {"STOPWATCH_DRIVER": library, "STOPWATCH_LOG": str(log)}
    trial.check("ggml", GGML_SAMPLE, settings | {"VK_ICD_FILENAMES": str(stopwatch)})
    times = [[float(word) for word in line.split()] for line in log.read_text().splitlines()]
    return {
        "ggml pipelines timed": len(times),
        "ggml pipeline creation, median (ms)": median(creation for creation, _ in times),
        "ggml pipeline to first result, median (ms)": median(first for _, first in times),
    }


def prepare(trial: Trial, blocks: int) -> float:
    shader, module, file = (trial.folder / name for name in ("long.comp", "long.spv", "data"))
    shader.write_text(long_shader.source(blocks))
    execute("glslangValidator", "-V", shader, "-o", module)
    data = [i * i + 1 for i in range(long_shader.INVOCATIONS)]
    file.write_bytes(array("I", data * 2).tobytes())
    once = (trial.tools() / "dispatch", module, "1", "1", "1", "1", "1", file)
    device, milliseconds, _ = trial.measure(*once)[0].splitlines()
    trial.expect_device(device)
    expected = [long_shader.result(blocks, data, i) for i in range(len(data))]
    if array("I", file.with_suffix(".out").read_bytes()).tolist() != data + expected:
        raise BenchmarkError(f"the shader of {blocks} blocks gave a wrong result")
    return float(milliseconds)


def preparation(trial: Trial) -> Figures:
    short, long = prepare(trial, 30), prepare(trial, 300)
    return {
        "Preparing a shader of 30 blocks (ms)": short,
        "Preparing a shader of 300 blocks (ms)": long,
        "Growth for 10 times the length": long / short,
    }


BENCHMARKS: dict[str, Callable[[Trial], Figures]] = {
    "ncnn": ncnn,
    "llama": llama,
    "ggml": ggml_pipelines,
    "length": preparation,
}

#: The same work on the app's own code for the CPU, which no driver can expect to beat.
CPU_BACKENDS: dict[str, Callable[[Trial], Figures]] = {
    "ncnn": lambda trial: ncnn_inference(trial, "cpu"),
    "llama": llama_on_cpu,
}
