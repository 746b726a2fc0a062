"""The tarball, the Debian package and Windows's zip file.

None puts a manifest where the Vulkan loader looks, so installing changes no other app's choice of
device.
"""

import email.utils
import functools
import gzip
import hashlib
import os
import shlex
import tempfile
from pathlib import Path

from . import licences
from .archives import File, Tree, read_tree, under, write_directory, write_tarball, write_zip
from .project import HOST, ROOT, SUMMARY, VERSION, Build, manifest, need_packages, output_of

_DOCS = "share/doc/hornito"
_COMPLETIONS = {
    "bash": "share/bash-completion/completions/hornito",
    "fish": "share/fish/vendor_completions.d/hornito.fish",
    "zsh": "share/zsh/vendor-completions/_hornito",
}


def _documents(build: Build) -> Tree:
    pages = {name: File((ROOT / name).read_bytes()) for name in ("README.md", "CHANGELOG.md")}
    return pages | under("docs", read_tree(ROOT / "docs")) | licences.for_targets(build.target)


def _header() -> Tree:
    return under("include", read_tree(ROOT / "runtime/include"))


def _gzipped(text: str) -> File:
    return File(gzip.compress(text.encode(), mtime=0))


def _invocation(build: Build) -> list[str]:
    """The words that start the command on this machine."""
    if build.target.name == HOST:
        return [str(build.command)]
    processor = build.target.processor
    need_packages("qemu-user", f"libc6-{build.target.debian}-cross")
    return [f"qemu-{processor}", "-L", f"/usr/{processor}-linux-gnu", str(build.command)]


@functools.cache
def _prefix(build: Build) -> Tree:
    """What goes under `/usr`, or anywhere else."""
    need_packages("help2man")
    hornito = _invocation(build)
    # help2man gives its last argument to a shell.
    page = output_of(
        "help2man", "--no-info", "--name=run Vulkan compute apps on the CPU", shlex.join(hornito)
    )
    completions = {
        path: File.of_text(output_of(*hornito, "completions", shell))
        for shell, path in _COMPLETIONS.items()
    }
    return {
        "bin/hornito": File(build.command.read_bytes(), is_executable=True),
        "lib/hornito/libhornito.so": File(build.library.read_bytes()),
        "share/hornito/hornito_icd.json": manifest("../../lib/hornito/libhornito.so"),
        "share/man/man1/hornito.1.gz": _gzipped(page),
        **completions,
        **_header(),
        **under(_DOCS, _documents(build)),
    }


def write_archive(build: Build, out: Path) -> None:
    name = f"hornito-{VERSION}-{build.target.name}"
    if build.target.is_linux:
        write_tarball(out / f"{name}.tar.gz", under(name, _prefix(build)))
    else:
        tree = build.side_by_side() | _header() | _documents(build)
        write_zip(out / f"{name}.zip", under(name, tree))


def _maintainer() -> str:
    # Debian wants an address. Without one from its usual variables, this is one that is reserved
    # never to exist.
    name = os.environ.get("DEBFULLNAME", "The Hornito authors")
    return f"{name} <{os.environ.get('DEBEMAIL', 'nobody@hornito.invalid')}>"


def _debian_documents() -> Tree:
    copyright = f"""\
Hornito is under the licence below or, at your option, under the Apache License 2.0, which is in
/usr/share/common-licenses/Apache-2.0. {licences.NOTICES} has the licences of the crates
that are linked in.

{(ROOT / "LICENSE-MIT").read_text()}"""
    changelog = f"""\
hornito ({VERSION}) unstable; urgency=medium

  * Build version {VERSION}.

 -- {_maintainer()}  {email.utils.formatdate(localtime=True)}
"""
    return {"copyright": File.of_text(copyright), "changelog.gz": _gzipped(changelog)}


def _control(build: Build, files: Tree) -> Tree:
    depends = f"libc6 (>= 2.{build.glibc_minor()})"
    if "libgcc_s" in build.needs():
        depends += ", libgcc-s1"
    control = f"""\
Package: hornito
Version: {VERSION}
Architecture: {build.target.debian}
Maintainer: {_maintainer()}
Installed-Size: {sum(len(file.contents) // 1024 + 1 for file in files.values())}
Depends: {depends}
Recommends: libvulkan1
Section: devel
Priority: optional
Description: {SUMMARY}
 Runs Vulkan compute apps unmodified and without a GPU, at any subgroup size,
 and names the bugs in their shaders. Start an app with "hornito run -- APP".
"""
    sums = [f"{hashlib.md5(file.contents).hexdigest()}  {name}\n" for name, file in files.items()]
    return {"control": File.of_text(control), "md5sums": File.of_text("".join(sums))}


def write_deb(build: Build, out: Path) -> None:
    files = under("usr", _prefix(build) | under(_DOCS, _debian_documents()))
    path = out / f"hornito_{VERSION}_{build.target.debian}.deb"
    with tempfile.TemporaryDirectory() as directory:
        root = Path(directory, "hornito")
        write_directory(root, files | under("DEBIAN", _control(build, files)))
        # Ubuntu's default is zstd, which older versions of dpkg cannot read.
        output_of("dpkg-deb", "--root-owner-group", "-Zxz", "--build", root, path)
