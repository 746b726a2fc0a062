"""Hornito's licences, and those of the code that is linked into it."""

import functools
import json
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from .archives import File, Tree
from .project import ROOT, Target, output_of

NOTICES = "THIRD-PARTY-LICENSES.txt"
_LICENCE_FILE = re.compile("licen[cs]e|unlicense|copying|copyright|notice", re.IGNORECASE)
_PREFACE = """\
Hornito's binaries contain the crates below, unmodified. The source of each is at
https://crates.io/crates/NAME/VERSION. They also contain Rust's standard library, which is under
MIT OR Apache-2.0 and copyright the Rust Project Contributors, and the run-time support of the
linker's toolchain.
"""


def _linked_crates(target: Target) -> list[dict[str, Any]]:
    """Cargo's description of each, without the workspace's own."""
    tree = output_of(
        *("cargo", "tree", "--locked", "--package", "hornito", "--target", target.triple),
        *("--edges", "normal,no-proc-macro", "--prefix", "none"),
    )
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    metadata = output_of(
        "cargo", "metadata", "--locked", "--format-version=1", "--filter-platform", target.triple
    )
    return [
        crate
        for crate in json.loads(metadata)["packages"]
        if crate["source"] and (crate["name"], f"v{crate['version']}") in linked
    ]


def _texts(crate: dict[str, Any]) -> list[str]:
    directory = Path(crate["manifest_path"]).parent
    files = [path for path in directory.iterdir() if _LICENCE_FILE.match(path.name)]
    texts = [path.read_text("utf-8", "replace") for path in sorted(files) if path.is_file()]
    return texts or [_standard_text(crate)]


def _standard_text(crate: dict[str, Any]) -> str:
    """Stands in for the licence file that a crate was published without."""
    match crate["license"]:
        case "MIT":
            own = (ROOT / "LICENSE-MIT").read_text()
            holders = ", ".join(crate["authors"]) or f"the authors of {crate['name']}"
            return f"Copyright (c) {holders}\n\n{own[own.index('Permission is') :]}"
        case "Apache-2.0" | "MIT OR Apache-2.0" | "MIT/Apache-2.0":
            return (ROOT / "LICENSE-APACHE").read_text()
        case "MPL-2.0":
            return "Under the Mozilla Public License 2.0, which is at https://mozilla.org/MPL/2.0/."
        case "BSL-1.0":
            return "Under the Boost Software License 1.0, which asks for no notice in binaries."
        case other:
            raise SystemExit(f"{crate['name']} has no licence file, and {other} is not known here")


@functools.cache
def for_targets(*targets: Target) -> Tree:
    """The files that every package carries."""
    crates = {
        f"{crate['name']} {crate['version']}": crate
        for target in targets
        for crate in _linked_crates(target)
    }
    listing = ""
    users_of_text = defaultdict(list)
    for name, crate in sorted(crates.items()):
        listing += f"    {name}: {crate['license']}\n"
        for text in _texts(crate):
            users_of_text[text.strip()].append(name)
    rule = "=" * 80
    sections = [
        f"{rule}\n{', '.join(users)}\n{rule}\n\n{text}\n" for text, users in users_of_text.items()
    ]
    own = {path.name: File(path.read_bytes()) for path in sorted(ROOT.glob("LICENSE-*"))}
    return own | {NOTICES: File.of_text("\n".join([_PREFACE, listing, *sections]))}
