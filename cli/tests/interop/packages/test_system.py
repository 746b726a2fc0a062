"""The tarball and the Debian package."""

import gzip
import platform

import pytest


def assert_works(user, prefix):
    assert "= Hornito" in user.run(prefix / "bin/hornito", "run", "--", "vulkaninfo", "--summary")
    manifest = prefix / "share/hornito/hornito_icd.json"
    assert "= Hornito" in user.run("vulkaninfo", "--summary", VK_DRIVER_FILES=manifest)
    # The packaged driver is used, and no copy is unpacked.
    assert not list(user.home.glob("hornito/*.so"))
    assert b".TH HORNITO" in gzip.decompress((prefix / "share/man/man1/hornito.1.gz").read_bytes())
    assert (prefix / "share/doc/hornito/THIRD-PARTY-LICENSES.txt").exists()
    assert (prefix / "include/hornito_plugin.h").exists()


def unpack(user, packed, processor):
    [tarball] = packed("archive").glob(f"*-{processor}-linux.tar.gz")
    user.run("tar", "xf", tarball)
    return user.home / tarball.name.removesuffix(".tar.gz")


def test_the_tarball_works_wherever_it_is_put(user, packed, without_loader):
    prefix = unpack(user, packed, platform.machine())
    assert_works(user, prefix)
    assert "libvulkan1" in user.run(prefix / "bin/hornito", "manifest", **without_loader)


@pytest.mark.release
def test_the_debian_package_installs_and_leaves_nothing_behind(user, packed, without_loader):
    [package] = packed("deb").glob(f"*_{user.run('dpkg', '--print-architecture').strip()}.deb")
    assert "Inst hornito" in user.run("apt-get", "install", "--simulate", "--reinstall", package)
    root = user.home / "root"
    (root / "var/lib/dpkg").mkdir(parents=True)
    user.add_to_path("/usr/sbin:/sbin")
    # apt has judged the dependencies, which this empty root lacks.
    dpkg = ["dpkg", f"--root={root}", "--log=dpkg.log", "--force-depends", "--force-not-root"]
    user.run(*dpkg, "--install", package)
    assert user.run(*dpkg, "--verify", "hornito") == ""
    assert_works(user, root / "usr")
    assert "libvulkan1" in user.run(root / "usr/bin/hornito", "manifest", **without_loader)
    user.run(*dpkg, "--purge", "hornito")
    assert not (root / "usr").exists()


@pytest.mark.release
def test_the_command_without_its_driver_says_so(user, packed):
    alone = user.copy(unpack(user, packed, platform.machine()) / "bin/hornito")
    alone = alone.rename(user.home / "alone")
    assert "libhornito.so" in user.run(alone, "run", "--", "true", code=1)


@pytest.mark.release
@pytest.mark.skipif(platform.machine() != "x86_64", reason="the old glibc is for x86-64")
def test_the_binaries_run_on_glibc_2_17(user, packed, from_conda, root):
    prefix = unpack(user, packed, "x86_64")
    glibc = from_conda("sysroot_linux-64=2.17") / "x86_64-conda-linux-gnu/sysroot/lib64"
    for name in ("double.tcf", "double.spvasm"):
        user.copy(root / "cli/tests/scripts" / name)
    (user.home / "driver.so").symlink_to(prefix / "lib/hornito/libhornito.so")
    command = [glibc / "ld-2.17.so", "--library-path", glibc, prefix / "bin/hornito"]
    # Every symbol of the driver is looked up as well.
    printed = user.run(*command, "script", "double.tcf", LD_PRELOAD="./driver.so", LD_BIND_NOW=1)
    assert printed == user.run(prefix / "bin/hornito", "script", "double.tcf")
