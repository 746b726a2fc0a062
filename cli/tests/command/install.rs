//! The command, installed beside a file that stands in for the library.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

struct Install(PathBuf);

impl Install {
    fn new(name: &str, library: Option<&str>) -> Self {
        let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("cli \"{name}\" é"));
        if root.exists() {
            fs::remove_dir_all(&root).unwrap();
        }
        for directory in ["bin", "lib/hornito"] {
            fs::create_dir_all(root.join(directory)).unwrap();
        }
        fs::hard_link(env!("CARGO_BIN_EXE_hornito"), root.join("bin/hornito")).unwrap();
        if let Some(library) = library {
            fs::write(root.join(library), "").unwrap();
        }
        Self(root.canonicalize().unwrap())
    }

    fn run(&self, arguments: &[&str]) -> crate::Output {
        let mut command = Command::new(self.0.join("bin/hornito"));
        command.args(arguments).env("XDG_CACHE_HOME", &self.0).env("VK_DRIVER_FILES", "other.json");
        crate::output(command.env_remove("HORNITO_STRICT"))
    }
}

#[test]
fn the_manifest_names_the_library_in_either_place() {
    for library in ["bin/libhornito.so", "lib/hornito/libhornito.so"] {
        let install = Install::new("manifest", Some(library));
        let (_, path, _) = install.run(&["manifest"]);
        let manifest: serde_json::Value = serde_json::from_slice(&fs::read(path.trim_end()).unwrap()).unwrap();
        assert_eq!(manifest["ICD"]["library_path"], install.0.join(library).to_str().unwrap());
    }
}

#[test]
fn an_app_gets_the_driver_and_the_settings_and_gives_its_exit_code() {
    let install = Install::new("run", Some("bin/libhornito.so"));
    let (_, manifest, _) = install.run(&["manifest"]);
    let script = "printenv VK_ICD_FILENAMES VK_DRIVER_FILES HORNITO_SUBGROUP_SIZE HORNITO_STRICT; exit 3";
    for (flags, settings) in [(&["--subgroup-size", "64", "--strict"][..], "64\n1\n"), (&["--subgroup-size=8"], "8\n")]
    {
        let (code, output, _) = install.run(&[&["run"], flags, &["--", "sh", "-c", script]].concat());
        assert_eq!((code, output), (3, format!("{manifest}{manifest}{settings}")));
    }
}

#[test]
fn the_command_alone_unpacks_a_working_driver_and_mends_a_damaged_one() {
    let install = Install::new("alone", None);
    let check_device = || {
        let (code, output, errors) = install.run(&["run", "--", "vulkaninfo", "--summary"]);
        assert!(code == 0 && output.contains("= Hornito"), "{code}: {output}{errors}");
    };
    check_device();
    let files = fs::read_dir(install.0.join("hornito")).unwrap().map(|entry| entry.unwrap().path());
    let libraries: Vec<_> = files.filter(|path| path.extension().is_some_and(|it| it == "so")).collect();
    assert_eq!(libraries.len(), 1);
    fs::write(&libraries[0], "damaged").unwrap();
    check_device();
}

#[test]
fn each_failure_has_its_exit_code_and_names_its_cause() {
    let (whole, blocked) = (Install::new("whole", Some("bin/libhornito.so")), Install::new("blocked", None));
    fs::write(blocked.0.join("hornito"), "a file where the cache should be").unwrap();
    for (install, arguments, expected, cause) in [
        (&whole, &["run", "--subgroup-size", "48", "true"][..], 2, "4, 8, 16, 32, 64 or 128"),
        (&whole, &["run", "no-such-app"], 127, "no-such-app"),
        (&blocked, &["run", "true"], 1, "XDG_CACHE_HOME"),
    ] {
        let (code, _, message) = install.run(arguments);
        assert!(code == expected && message.contains(cause), "{arguments:?}: {code}: {message}");
    }
}
