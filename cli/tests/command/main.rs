//! The command as a user meets it.

mod baseline;
mod capture;
mod coverage;
mod debug;
mod devices;
mod driver;
mod dump;
mod expressions;
mod html;
mod install;
mod limits;
mod matrices;
mod plugins;
mod precision;
mod profile;
mod rays;
mod released;
mod run;
mod script;
mod sim;
mod skipping;
mod verdict;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

/// The exit code, standard output and standard error.
type Output = (i32, String, String);

fn output(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (
        output.status.code().unwrap(),
        text(output.stdout),
        text(output.stderr),
    )
}

/// The library that the command carries. Cargo puts it beside the command only when it is asked for
/// by name.
fn library() -> PathBuf {
    Path::new(env!("CARGO_BIN_EXE_hornito")).with_file_name("deps/libhornito.so")
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/scripts")
        .join(name)
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts
        .iter()
        .for_each(|part| assert!(text.contains(part), "{part:?} is not in:\n{text}"));
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        let Some((_, after)) = rest.split_once(part) else {
            panic!("{part:?} is missing or out of order in:\n{text}")
        };
        rest = after;
    }
}

/// A directory with the command, its library and `double.spvasm`.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        let desk =
            Self(TempDir::with_prefix_in("desk \"é\" ", env!("CARGO_TARGET_TMPDIR")).unwrap());
        fs::hard_link(env!("CARGO_BIN_EXE_hornito"), desk.path("hornito")).unwrap();
        fs::copy(fixture("double.spvasm"), desk.path("double.spvasm")).unwrap();
        fs::hard_link(library(), desk.path("libhornito.so")).unwrap();
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Makes `NAME.spv` from GLSL, with its lines.
    fn compile(&self, name: &str, source: &str) {
        let input = format!("{name}.comp");
        let binary = format!("{name}.spv");
        self.write(&input, source);
        let mut compiler = Command::new("glslangValidator");
        let (code, log, _) = output(
            compiler
                .args(["-g", "--target-env", "vulkan1.2", &input, "-o", &binary])
                .current_dir(&self.0),
        );
        assert_eq!(code, 0, "{log}");
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.path("hornito"));
        command
            .args(arguments)
            .current_dir(&self.0)
            .stdin(Stdio::null())
            .env_clear();
        command
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("XDG_CACHE_HOME", self.path("cache"));
        command
    }

    /// The words of `line` are the arguments.
    fn run(&self, line: &str) -> Output {
        output(&mut self.command(&line.split(' ').collect::<Vec<_>>()))
    }

    fn script(&self, text: &str) -> Output {
        self.write("test.tcf", text);
        self.run("script test.tcf")
    }
}

/// `double.tcf` with a second workgroup, which overruns the buffer.
fn overrun() -> String {
    include_str!("../scripts/double.tcf").replace("DISPATCH 1", "DISPATCH 2")
}
