"""ggml's `test-backend-ops`, which compares every op on Vulkan with ggml's CPU backend.

The cases run in shards of one process each. A crash or a hang fails one case, and the rest of its
shard runs in a new process.
"""

import os
import re
import select
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from .ggml_paths import GgmlPath, expect_banner, take_path
from .journal import Event
from .suite import PREFIX, Session, expect, run_tool, search

COMMAND = (str(PREFIX / "test-backend-ops"), "test", "-b", "Vulkan0")
#: Linux limits one argument to 128 KiB, and a shard's names are passed as one.
SHARD_BYTES = 100_000
#: What went wrong, if anything, is printed before the case's name.
RESULT = re.compile(r"(.*?)  ([A-Z][A-Z0-9_]*\(.*\)): (?:\x1b\[[0-9;]*m)?(OK|FAIL|not supported)")
EVENTS = {"OK": Event.PASSED, "FAIL": Event.FAILED, "not supported": Event.SKIPPED}


def expect_shaders(path: GgmlPath) -> None:
    """Has Hornito capture the dispatches of one product, and looks for the path's extension."""
    with tempfile.TemporaryDirectory() as folder:
        capture = (f"HORNITO_CAPTURE={folder}", "HORNITO_CAPTURE_DISPATCH=1,2,3")
        sizes = r"m=16,n=9,k=256,bs=\[1,1\],nr=\[1,1\],per=\[0,1,2,3\]"
        run_tool("env", *capture, *COMMAND, "-o", "MUL_MAT", "-p", f"{path.types},{sizes}")
        modules = [file.read_bytes() for file in Path(folder).rglob("*.spv")]
    expect(
        any(path.extension.encode() in module for module in modules),
        f"none of the {len(modules)} shaders of a product declares {path.extension}",
    )


def device_name() -> str:
    path = take_path()
    done = run_tool(*COMMAND, "-o", "NONE")
    name = search(r"Device description: (.*)", done.stdout)
    if path:
        expect_banner(path, done.stderr)
        if name.startswith("Hornito"):
            expect_shaders(path)
    if wanted := os.environ.get("HORNITO_SUBGROUP_SIZE"):
        size = search(r"warp size: (\d+)", done.stderr)
        expect(size == wanted, f"ggml sees subgroups of {size}, not {wanted}")
    return name


def list_cases() -> dict[str, str]:
    """Maps a unique label to each case's name, in order. Some names occur more than once.

    The `support` mode leaves out the fused ops. With no room for any tensor, the `test` mode names
    every case without running it.
    """
    listing = run_tool("env", "GGML_VK_FORCE_MAX_BUFFER_SIZE=1", *COMMAND).stdout
    seen: Counter[str] = Counter()
    cases = {}
    for match in RESULT.finditer(listing):
        name = match[2]
        seen[name] += 1
        cases[name if seen[name] == 1 else f"{name} #{seen[name]}"] = name
    return cases


def output_lines(process: subprocess.Popen[bytes], timeout: float) -> Iterator[str]:
    """Yields lines until the process ends, and kills it once it has been silent for too long."""
    assert process.stdout is not None
    while select.select([process.stdout], [], [], timeout)[0]:
        if not (line := process.stdout.readline()):
            return
        yield line.decode(errors="replace")
    process.kill()
    yield f"no result after {timeout:g} seconds"


def run_shard(session: Session, cases: dict[str, str], shard: list[str]) -> None:
    """Journals the labels in `shard`, up to the one that the process dies in."""
    names = dict.fromkeys(cases[label] for label in shard)
    # A name selects all of its occurrences, and they run in the order of the listing.
    expected = [label for label, name in cases.items() if name in names]
    pending = set(shard)
    command = ["stdbuf", "-oL", *COMMAND, "-o", ",".join(names)]
    messages = ""
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, bufsize=0
    ) as process:
        for line in output_lines(process, session.options.timeout):
            sys.stderr.write(line)
            if not (match := RESULT.match(line)):
                messages += line
                continue
            label = expected.pop(0)
            expect(cases[label] == match[2], f"{match[2]} ran in place of {label}")
            if label in pending:
                pending.remove(label)
                session.journal.append(EVENTS[match[3]], label, messages[-300:] + match[1])
            messages = ""
    ending = f"exit status {process.returncode}: {messages[-300:]}"
    if expected:
        # No later occurrence of the name can be reached without repeating the one that died.
        for label in expected:
            if cases[label] == cases[expected[0]]:
                session.journal.append(Event.FAILED, label, ending)
    elif process.returncode not in (0, 1):
        session.journal.append(Event.FAILED, f"(shutdown after {shard[-1]})", ending)


def main() -> None:
    session = Session()
    session.require_device(device_name)
    with session.time_limit():
        cases = list_cases()
    while labels := session.select(cases):
        shard = []
        size = 0
        for label in labels:
            size += len(label) + 1
            if size > SHARD_BYTES:
                break
            shard.append(label)
        run_shard(session, cases, shard)
    session.finish()


if __name__ == "__main__":
    main()
