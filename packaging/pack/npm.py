"""The npm package. It holds every target's binaries, so it needs no script and no other package."""

import json
from pathlib import Path

from . import licences
from .archives import File, read_tree, under, write_tarball
from .project import LICENCE, ROOT, SUMMARY, VERSION, Build


def write(builds: list[Build], out: Path) -> None:
    tree = read_tree(ROOT / "packaging/npm")
    package = json.loads(tree["package.json"].contents)
    package |= {"version": VERSION, "description": SUMMARY, "license": LICENCE}
    tree["package.json"] = File.of_text(json.dumps(package, indent=2) + "\n")
    tree["cli.js"] = File(tree["cli.js"].contents, is_executable=True)
    tree |= licences.for_targets(*(build.target for build in builds))
    for build in builds:
        tree |= under(f"bin/{build.target.node}", build.side_by_side())
    write_tarball(out / f"hornito-{VERSION}.tgz", under("package", tree))
