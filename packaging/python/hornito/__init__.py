"""Hornito, a Vulkan compute driver for the CPU, with a checker for shaders.

To run an app on it, use the command: `hornito run --check -- python app.py`. This module is for
programs that start that command, or that choose the driver themselves:

    os.environ.update(hornito.environment())  # before the first Vulkan instance is made
"""

import os
import subprocess
from pathlib import Path

__all__ = ["Error", "command", "environment", "manifest"]


class Error(RuntimeError):
    """Hornito cannot run here. The message says why."""


def command() -> Path:
    """The `hornito` executable of this installation. `PATH` plays no part."""
    # It lies in the package, since an installer may put scripts anywhere.
    name = "hornito.exe" if os.name == "nt" else "hornito"
    path = Path(__file__).resolve().parent / "bin" / name
    if not path.is_file():
        raise Error(f"{path} is missing: install a wheel that was built for this system")
    return path


def manifest() -> Path:
    """The manifest that points the Vulkan loader at the driver.

    If the machine has no loader, a warning on standard error says what to install.
    """
    try:
        result = subprocess.run([command(), "manifest"], stdout=subprocess.PIPE, check=False)
    except OSError as cause:
        raise _cannot_start(cause) from cause
    if result.returncode != 0:
        raise Error("`hornito manifest` failed; its message is on standard error")
    return Path(os.fsdecode(result.stdout.rstrip(b"\r\n")))


def environment() -> dict[str, str]:
    """The variables that make Hornito a process's only Vulkan driver. They turn no check on."""
    path = str(manifest())
    return {
        "VK_DRIVER_FILES": path,
        "VK_ICD_FILENAMES": path,
        # Inherited filters would hide the driver.
        "VK_LOADER_DRIVERS_SELECT": "",
        "VK_LOADER_DRIVERS_DISABLE": "",
    }


def _cannot_start(cause: OSError) -> Error:
    # The command is there, so what the kernel did not find is glibc's dynamic linker.
    if isinstance(cause, FileNotFoundError):
        return Error(
            "this build needs a Linux with glibc, such as Debian, Ubuntu or Fedora. "
            "It does not run on musl, as in Alpine."
        )
    return Error(f"cannot start {command()}: {cause.strerror}")
