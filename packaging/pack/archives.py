"""A package's files are gathered in memory, and then written as an archive or a directory."""

import io
import stat
import tarfile
import time
import zipfile
from dataclasses import dataclass
from pathlib import Path

#: Higher levels take several times as long, and save little.
COMPRESSION = 4


@dataclass(frozen=True)
class File:
    contents: bytes
    is_executable: bool = False

    @staticmethod
    def of_text(text: str) -> "File":
        return File(text.encode())

    @property
    def mode(self) -> int:
        return 0o755 if self.is_executable else 0o644


#: Files by their relative paths.
Tree = dict[str, File]


def under(directory: str, tree: Tree) -> Tree:
    return {f"{directory}/{name}": file for name, file in tree.items()}


def read_tree(directory: Path) -> Tree:
    return {
        path.relative_to(directory).as_posix(): File(path.read_bytes())
        for path in sorted(directory.rglob("*"))
        if path.is_file() and "__pycache__" not in path.relative_to(directory).parts
    }


def write_directory(directory: Path, tree: Tree) -> None:
    for name, file in tree.items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(file.contents)
        path.chmod(file.mode)


def write_tarball(path: Path, tree: Tree) -> None:
    with tarfile.open(path, "w:gz", compresslevel=COMPRESSION) as archive:
        for name, file in tree.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(file.contents)
            entry.mode = file.mode
            entry.mtime = int(time.time())
            archive.addfile(entry, io.BytesIO(file.contents))


def write_zip(path: Path, tree: Tree) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, file in tree.items():
            entry = zipfile.ZipInfo(name, time.localtime()[:6])
            # The upper half holds the Unix mode, from which installers take the right to execute.
            entry.external_attr = (stat.S_IFREG | file.mode) << 16
            archive.writestr(entry, file.contents, zipfile.ZIP_DEFLATED, COMPRESSION)
