//! Scripts: text files that make resources, dispatch shaders and dump the results. They are
//! the command files of Talvos, an earlier SPIR-V emulator, with more commands so that a
//! [`Recording`] can save any dispatch as one. `docs/scripts.md` has the format.
//!
//! Commands run as they are read, so those before a mistake have their effect. A loop reads its
//! body again.

mod bindings;
mod buffers;
mod capture;
mod device;
mod dispatch;
mod dump;
mod images;
mod input;
mod limits;
mod place;
mod samplers;
mod scalar;
mod words;

use std::io::{self, ErrorKind, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hornito_base::text::{printable, quoted};
use hornito_checker::Finding;
use hornito_memory::AddressSpace;
use hornito_runtime::{Dispatch, Executor};
use rspirv::spirv::MAGIC_NUMBER;
use rustc_hash::FxHashMap;

use self::bindings::Bindings;
use self::buffers::Resource;
pub use self::capture::{Recording, is_called};
use self::dispatch::Pipeline;
pub use self::input::Input;
use self::words::Words;
use crate::observers::Tools;
use crate::report::Reporter;
use crate::settings::Settings;

/// The newest version of the format. Every release reads all the earlier ones.
const VERSION: u32 = 1;

const IS_MODULE: &str = "this is SPIR-V and not a script, which would name it in a MODULE command";

type Command = fn(&mut Run<'_>) -> Result;

const COMMANDS: &[(&str, Command)] = &[
    ("ACCELERATION_STRUCTURE", buffers::acceleration_structure),
    ("ALLOCATION", buffers::allocation),
    ("BUFFER", buffers::buffer),
    ("DESCRIPTOR_COUNT", bindings::count),
    ("DESCRIPTOR_SET", bindings::set),
    ("DESCRIPTOR_STATE", bindings::state),
    ("DEVICE", device::device),
    ("DISPATCH", dispatch::dispatch),
    ("DISPATCH_BASE", dispatch::dispatch_base),
    ("DUMP", dump::dump),
    ("ENDLOOP", end_loop),
    ("ENTRY", dispatch::entry),
    ("EXPECT", dump::expect),
    ("FEATURE", dispatch::feature),
    ("IMAGE", images::image),
    ("IMAGE_PLANES", images::planes),
    ("IMAGE_VIEW", images::view),
    ("LOOP", start_loop),
    ("MODULE", dispatch::module),
    ("PIPELINE", dispatch::name),
    ("PRECISION", dispatch::precision),
    ("PUSH_CONSTANTS", dispatch::push_constants),
    ("SAMPLER", samplers::sampler),
    ("SAVE", dump::save),
    ("SEED", dispatch::seed),
    ("SPECIALIZE", dispatch::specialize),
    ("SUBGROUP_SIZE", dispatch::subgroup_size),
    ("TEXEL_BUFFER", images::texel_buffer),
    ("TIMEOUT", dispatch::timeout),
    ("UNPUSHED", dispatch::unpushed),
    ("UNWRITTEN", buffers::unwritten),
    ("VERSION", version),
    ("WRITE", buffers::write),
];

/// What runs a script's dispatches and shows its results.
pub trait Host {
    /// Where dumps go.
    fn output(&mut self) -> &mut dyn Write;

    /// The plugins and the profiler that watch each dispatch.
    fn tools(&self) -> Option<&'static Tools> {
        None
    }

    /// Shows a line that a shader has printed, or the place of a capture.
    fn show(&mut self, text: &str);

    /// Shows a finding that is new, and not suppressed.
    fn show_finding(&mut self, finding: &Finding) {
        self.show(&finding.to_string());
    }

    /// Runs the dispatch that `line` of the script asks for. `Break` ends the script there.
    fn dispatch(
        &mut self,
        line: u32,
        executor: &mut Executor,
        dispatch: Dispatch<'_>,
    ) -> Result<ControlFlow<()>, hornito_base::Error>;
}

/// Why a script did not run to its end.
#[derive(Debug, thiserror::Error)]
pub enum ScriptError {
    /// A command is wrong, or could not be carried out.
    #[error("{file}:{line}: {message}\n  line {line} | {text}")]
    Command {
        /// The script's name.
        file: String,
        /// Counted from 1.
        line: u32,
        /// The start of that line.
        text: String,
        /// What is wrong.
        message: String,
    },
    /// The host's output failed.
    #[error("cannot write a dump")]
    Output(#[source] io::Error),
}

/// Why a command ends the script.
enum Stop {
    Mistake(String),
    Output(io::Error),
    Quit,
}

type Result<T = (), E = Stop> = std::result::Result<T, E>;

impl From<hornito_base::Error> for Stop {
    fn from(error: hornito_base::Error) -> Self {
        Self::Mistake(error.to_string())
    }
}

/// Makes a [`Stop::Mistake`] from a format string.
macro_rules! mistake {
    ($($arg:tt)*) => { $crate::script::Stop::Mistake(format!($($arg)*)) };
}

use mistake;

/// The text of a script, and the place of the files that it names.
#[derive(Debug)]
pub struct Script {
    name: String,
    directory: PathBuf,
    text: String,
}

impl Script {
    /// Reads the file at `path`, or standard input if that is `-`.
    pub fn read(path: &Path) -> io::Result<Self> {
        let Input { name, bytes } = Input::read(path)?;
        if bytes.starts_with(&MAGIC_NUMBER.to_le_bytes()) {
            return Err(io::Error::new(ErrorKind::InvalidData, IS_MODULE));
        }
        Ok(Self::new(&name, path.parent().unwrap_or(path), &bytes))
    }

    /// A script that messages call `name`, and whose files are in `directory`.
    pub fn new(name: &str, directory: &Path, bytes: &[u8]) -> Self {
        Self {
            name: name.into(),
            directory: directory.into(),
            text: hornito_base::text::decode(bytes),
        }
    }

    /// Whether it starts with `VERSION`, as every capture does and no script of Talvos's.
    pub fn has_version(&self) -> bool {
        Words::new(&self.text)
            .next()
            .is_ok_and(|word| word.is_some_and(|word| &*word == "VERSION"))
    }

    /// Runs the commands. A device, subgroup size, seed or timeout in `settings` overrides the
    /// script's own.
    pub fn run(
        &self,
        settings: &Settings,
        reporter: &Reporter,
        host: &mut dyn Host,
    ) -> Result<(), ScriptError> {
        let mut run = Run {
            words: Words::new(&self.text),
            directory: &self.directory,
            settings,
            reporter,
            host,
            addresses: Arc::default(),
            resources: FxHashMap::default(),
            bindings: Bindings::default(),
            pipeline: Pipeline::default(),
            loops: Vec::new(),
        };
        match run.commands() {
            Ok(()) | Err(Stop::Quit) => Ok(()),
            Err(Stop::Output(error)) => Err(ScriptError::Output(error)),
            Err(Stop::Mistake(message)) => {
                let line = run.words.line();
                let text = self.text.lines().nth(line as usize - 1).unwrap_or_default();
                let text = printable(&text.trim().chars().take(100).collect::<String>());
                Err(ScriptError::Command {
                    file: self.name.clone(),
                    line,
                    text,
                    message,
                })
            }
        }
    }
}

/// The state of a script while it runs.
struct Run<'a> {
    words: Words<'a>,
    directory: &'a Path,
    settings: &'a Settings,
    reporter: &'a Reporter,
    host: &'a mut dyn Host,
    addresses: Arc<AddressSpace>,
    resources: FxHashMap<String, Resource>,
    bindings: Bindings,
    pipeline: Pipeline,
    /// From the outermost.
    loops: Vec<OpenLoop<'a>>,
}

/// A `LOOP` that has not had its last `ENDLOOP`.
struct OpenLoop<'a> {
    /// The passes that are left, with the one that is running.
    passes: u64,
    /// The start of its body.
    body: Words<'a>,
}

fn command(word: &str) -> Option<Command> {
    words::meaning(COMMANDS, word)
}

impl Run<'_> {
    fn commands(&mut self) -> Result {
        let mut ahead = self.words;
        if ahead.next().is_ok_and(|word| word.is_none()) {
            log::warn!("the script has no commands");
        }
        while let Some(word) = self.words.next()? {
            command(&word).ok_or_else(|| unknown_command(&word))?(self)?;
        }
        let Some(unclosed) = self.loops.pop() else {
            return Ok(());
        };
        // The error is to name the line of the LOOP.
        self.words = unclosed.body;
        Err(mistake!("this LOOP has no ENDLOOP"))
    }

    /// Reads the name of a file to open: one beside the script, or else in the working directory.
    fn input_path(&mut self, what: &str) -> Result<PathBuf> {
        let name = PathBuf::from(&*self.words.word(what)?);
        let beside = self.directory.join(&name);
        Ok(if !beside.exists() && name.exists() {
            name
        } else {
            beside
        })
    }
}

fn cannot(action: &str, path: &Path, error: &io::Error) -> Stop {
    mistake!(
        "cannot {action} {}: {error}",
        quoted(&path.to_string_lossy())
    )
}

fn unknown_command(word: &str) -> Stop {
    let hint = if word.parse::<f64>().is_ok() {
        "the one before it already has all its values".into()
    } else if word.starts_with("Op") || word.starts_with('%') {
        IS_MODULE.into()
    } else if word.starts_with(';') || word.starts_with("//") {
        "a script's comments start with `#`, and a MODULE command names its shader".into()
    } else if command(&word.to_uppercase()).is_some() {
        "commands are written in capitals".into()
    } else {
        format!("a script has {}", words::alternatives(COMMANDS))
    };
    mistake!("{} is not a command: {hint}", quoted(word))
}

fn version(run: &mut Run<'_>) -> Result {
    match run.words.number("the format's version")? {
        1..=VERSION => Ok(()),
        other => Err(mistake!(
            "this script has format version {other}, and this Hornito reads up to {VERSION}"
        )),
    }
}

fn start_loop(run: &mut Run<'_>) -> Result {
    let count = run.words.parse("a loop count of 1 or more", |word| {
        word.parse().ok().filter(|&count| count > 0)
    })?;
    run.loops.push(OpenLoop {
        passes: count,
        body: run.words,
    });
    Ok(())
}

fn end_loop(run: &mut Run<'_>) -> Result {
    let OpenLoop { passes, body } = run
        .loops
        .pop()
        .ok_or_else(|| mistake!("this ENDLOOP has no LOOP"))?;
    if passes > 1 {
        run.loops.push(OpenLoop {
            passes: passes - 1,
            body,
        });
        run.words = body;
    }
    Ok(())
}
