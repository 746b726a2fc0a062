//! How the command finds its driver, however it was installed.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::{Desk, assert_has, library, output};

/// The command as `cargo install` leaves it: alone in `bin`. Its cache and temporary files are on
/// the desk.
struct Install(Desk);

impl Install {
    fn new() -> Self {
        let desk = Desk::new();
        for directory in ["bin", "lib/hornito", "tmp"] {
            fs::create_dir_all(desk.path(directory)).unwrap();
        }
        fs::rename(desk.path("hornito"), desk.path("bin/hornito")).unwrap();
        std::os::unix::fs::symlink("bin/hornito", desk.path("hornito")).unwrap();
        Self(desk)
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.0.command(arguments);
        command.env("TMPDIR", self.0.path("tmp"));
        command
    }

    /// The path of the library in the manifest, from the desk.
    fn library(&self) -> PathBuf {
        let (_, path, messages) = output(&mut self.command(&["manifest"]));
        let manifest: serde_json::Value = fs::read_to_string(path.trim_end())
            .expect(&messages)
            .parse()
            .unwrap();
        let library = Path::new(manifest["ICD"]["library_path"].as_str().unwrap())
            .canonicalize()
            .unwrap();
        library
            .strip_prefix(self.0.path("").canonicalize().unwrap())
            .unwrap()
            .into()
    }

    fn vulkaninfo(&self) -> Command {
        self.command(&["run", "--", "vulkaninfo", "--summary"])
    }
}

#[track_caller]
fn assert_finds_hornito(vulkaninfo: &mut Command) {
    let (code, printed, messages) = output(vulkaninfo);
    assert!(
        code == 0 && printed.contains("= Hornito"),
        "{code}: {printed}{messages}"
    );
}

#[test]
fn an_installed_library_is_used_even_when_it_is_stripped() {
    for place in ["bin/libhornito.so", "lib/hornito/libhornito.so"] {
        let install = Install::new();
        assert_eq!(
            output(
                Command::new("strip")
                    .arg(library())
                    .arg("-o")
                    .arg(install.0.path(place))
            )
            .0,
            0
        );
        assert_eq!(install.library(), Path::new(place));
    }
}

#[test]
fn a_library_of_another_build_is_never_used() {
    let install = Install::new();
    install.0.build_plugin(&crate::fixture("journal.c"), &[]);
    fs::rename(
        install.0.path("plugin.so"),
        install.0.path("bin/libhornito.so"),
    )
    .unwrap();
    install.0.write("lib/hornito/libhornito.so", "");
    assert!(install.library().starts_with("cache/hornito"));
}

#[test]
fn the_command_alone_unpacks_a_working_driver_and_mends_a_damaged_one() {
    let install = Install::new();
    assert_finds_hornito(&mut install.vulkaninfo());
    fs::write(install.0.path("").join(install.library()), "damaged").unwrap();
    assert_finds_hornito(&mut install.vulkaninfo());
}

#[test]
fn first_runs_at_the_same_time_leave_one_library_and_one_manifest() {
    let install = Install::new();
    let runs = [(); 4].map(|()| {
        install
            .command(&["manifest"])
            .stdout(Stdio::null())
            .spawn()
            .unwrap()
    });
    assert!(runs.map(|mut run| run.wait().unwrap().success()) == [true; 4]);
    assert_eq!(
        fs::read_dir(install.0.path("cache/hornito"))
            .unwrap()
            .count(),
        2
    );
    assert!(
        fs::read(install.0.path("").join(install.library())).unwrap()
            == fs::read(library()).unwrap()
    );
}

#[test]
fn without_a_usable_cache_the_driver_goes_among_the_temporary_files() {
    let install = Install::new();
    install.0.write("cache", "a file where the cache should be");
    assert!(install.library().starts_with("tmp"));
    assert_finds_hornito(
        install
            .vulkaninfo()
            .env("XDG_CACHE_HOME", install.0.path("with:colon")),
    );
    assert_finds_hornito(
        install
            .vulkaninfo()
            .env_remove("XDG_CACHE_HOME")
            .env("HOME", "/dev/null"),
    );

    let spare = install.0.path("").join(install.library().parent().unwrap());
    fs::set_permissions(spare, Permissions::from_mode(0o777)).unwrap();
    let (code, _, message) = output(&mut install.command(&["run", "true"]));
    assert_eq!(code, 1);
    assert_has(
        &message,
        &[
            "XDG_CACHE_HOME",
            "cache/hornito: Not a directory",
            "other users can change it",
        ],
    );
}

#[test]
fn the_loaders_own_variables_do_not_hide_the_driver() {
    let variables = [
        ("VK_DRIVER_FILES", "a.json"),
        ("VK_LOADER_DRIVERS_SELECT", "a"),
        ("VK_LOADER_DRIVERS_DISABLE", "*"),
    ];
    assert_finds_hornito(
        Desk::new()
            .command(&["run", "--", "vulkaninfo", "--summary"])
            .envs(variables),
    );
}

#[test]
fn a_missing_loader_is_named_with_its_packages_and_stops_nothing() {
    let desk = Desk::new();
    // The dynamic linker gives up at the first file of this name.
    desk.write("libvulkan.so.1", "");
    let without_loader = |arguments: &[&str]| {
        output(
            desk.command(arguments)
                .env("LD_LIBRARY_PATH", desk.path("")),
        )
    };
    for (arguments, expected) in [
        (&["manifest"][..], 0),
        (&["run", "--", "true"], 0),
        (&["run", "--check", "--", "true"], 1),
    ] {
        let (code, _, message) = without_loader(arguments);
        assert_eq!(code, expected, "{message}");
        assert_has(&message, &["libvulkan.so.1", "apt install libvulkan1"]);
        let (_, _, message) = output(&mut desk.command(arguments));
        assert!(!message.contains("libvulkan"), "{message}");
    }

    // An app that finds a loader where the command does not.
    let (code, printed, message) = without_loader(&[
        "run",
        "--",
        "env",
        "-u",
        "LD_LIBRARY_PATH",
        "vulkaninfo",
        "--summary",
    ]);
    assert!(code == 0 && printed.contains("= Hornito"), "{message}");
    assert!(!message.contains("libvulkan1"), "{message}");
}
