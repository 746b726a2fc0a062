//! A named case, and the ways in which it can end.

use std::fmt::Debug;
use std::ops::RangeInclusive;
use std::panic::Location;

use ash::vk;

use super::Gpu;

/// Why a case ended without passing.
#[derive(Debug)]
pub enum Stop {
    Failed(String),
    /// The device lacks the named feature.
    Lacks(String),
    /// This machine cannot run the case, for the given reason.
    Skipped(String),
}

pub type Outcome<T = ()> = Result<T, Stop>;

impl From<vk::Result> for Stop {
    #[track_caller]
    fn from(result: vk::Result) -> Self {
        Self::Failed(format!("{result:?} at {}", Location::caller()))
    }
}

impl From<std::io::Error> for Stop {
    #[track_caller]
    fn from(error: std::io::Error) -> Self {
        Self::Failed(format!("{error} at {}", Location::caller()))
    }
}

impl From<Box<dyn std::error::Error>> for Stop {
    fn from(error: Box<dyn std::error::Error>) -> Self {
        Self::Failed(error.to_string())
    }
}

/// Fails the case, with a formatted message, unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::harness::Stop::Failed(format!($($message)+)));
        }
    };
}

/// Fails the case unless the first value equals the second, which is the expected one.
macro_rules! ensure_eq {
    ($actual:expr, $expected:expr) => {{
        let actual = $actual;
        let expected = $expected;
        let what = stringify!($actual);
        $crate::harness::ensure!(
            actual == expected,
            "{what} is {actual:?}, not {expected:?} ({}:{})",
            file!(),
            line!()
        );
    }};
}

pub(crate) use ensure;
pub(crate) use ensure_eq;

/// Fails the case unless the slices are equal, and shows the first few differences.
pub fn ensure_same<T: PartialEq + Debug>(actual: &[T], expected: &[T]) -> Outcome {
    ensure_eq!(actual.len(), expected.len());
    let wrong: Vec<usize> = (0..actual.len())
        .filter(|&i| actual[i] != expected[i])
        .collect();
    let shown = wrong
        .iter()
        .take(6)
        .map(|&i| format!("\n  [{i}] is {:x?}, not {:x?}", actual[i], expected[i]));
    ensure!(
        wrong.is_empty(),
        "{} of {} values (hex) differ:{}",
        wrong.len(),
        actual.len(),
        shown.collect::<String>()
    );
    Ok(())
}

/// The seeds of random programs.
pub fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("CTS_PROGRAMS").map_or(30, |count| {
        count.parse().expect("CTS_PROGRAMS is not a number")
    })
}

type Body = Box<dyn Fn(&Gpu) -> Outcome + Send>;

/// The settings and expectations of a case that runs in a process of its own.
#[derive(Default)]
pub(super) struct Isolation {
    /// The names and values of environment variables.
    pub environment: Vec<(&'static str, &'static str)>,
    /// Words that the driver's only message on stderr must hold.
    pub message: Option<&'static [&'static str]>,
    pub lines: Vec<Lines>,
    /// How the process must end. If this is `None`, the case must pass, but the driver may still
    /// set the exit code to 1 because it had findings.
    pub ending: Option<Ending>,
}

/// How many lines of stderr must hold a text.
pub(super) struct Lines {
    pub text: &'static str,
    pub count: RangeInclusive<usize>,
}

/// How a case's process must end.
pub struct Ending {
    pub code: i32,
    /// Text that its stdout must hold.
    pub stdout: &'static str,
    /// Text that its stderr must hold.
    pub stderr: &'static str,
}

/// Several ways to run one case, which must all give the same words. Each way runs in a process of
/// its own.
pub struct Variants {
    /// Sets of Hornito's settings. The first is the reference.
    pub settings: Vec<Vec<(&'static str, &'static str)>>,
    /// Whether the driver that `--peer` names must agree too.
    pub peer: bool,
}

/// A variant's process prints this, and then its words as JSON.
pub(super) const WORDS_MARK: &str = "words:";

/// A test with a name. Its methods mark where it may run and what its process must do.
pub struct Case {
    pub(super) name: String,
    pub(super) body: Body,
    pub(super) hornito_only: bool,
    /// Whether the case also runs under the validation layer.
    pub(super) validated: bool,
    /// Why it cannot run on this system.
    pub(super) obstacle: Option<&'static str>,
    pub(super) isolation: Option<Isolation>,
    pub(super) variants: Option<Variants>,
}

impl Case {
    pub fn new(name: impl Into<String>, body: impl Fn(&Gpu) -> Outcome + Send + 'static) -> Self {
        Self {
            name: name.into(),
            body: Box::new(body),
            hornito_only: false,
            validated: true,
            obstacle: None,
            isolation: None,
            variants: None,
        }
    }

    /// A case that passes if `body` gives the same words in each variant.
    pub fn compared(
        name: String,
        variants: Variants,
        body: impl Fn(&Gpu) -> Outcome<Vec<u32>> + Send + 'static,
    ) -> Self {
        let print = move |gpu: &Gpu| {
            println!("{WORDS_MARK}{}", serde_json::Value::from(body(gpu)?));
            Ok(())
        };
        Self {
            variants: Some(variants),
            ..Self::new(name, print)
        }
        .hornito_only()
    }

    /// A case whose body calls Vulkan directly, and is therefore an unsafe function. The body may
    /// rely only on having a live, idle device to itself.
    pub fn raw(name: impl Into<String>, body: unsafe fn(&Gpu) -> Outcome) -> Self {
        // SAFETY: such a body needs a live, idle device that no other case is using, which the
        // runner gives it.
        Self::new(name, move |gpu| unsafe { body(gpu) })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Marks a case that may destroy devices or instances by itself. No other runs meanwhile.
    pub fn alone(self) -> Self {
        let body = self.body;
        Self {
            body: Box::new(move |gpu| super::turns::alone(|| body(gpu))),
            ..self
        }
    }

    /// Marks behaviour that Hornito promises and Vulkan does not. The case is left out on other
    /// drivers.
    pub fn hornito_only(self) -> Self {
        Self {
            hornito_only: true,
            ..self
        }
    }

    /// Marks valid usage that Debian 12's validation layer is too old to judge. The case is left
    /// out under the layer.
    pub fn newer_than_layer(self) -> Self {
        Self {
            validated: false,
            ..self
        }
    }

    /// Marks invalid usage, which Hornito alone promises to survive. The case is left out under the
    /// layer too.
    pub fn invalid_usage(self) -> Self {
        Self {
            hornito_only: true,
            validated: false,
            ..self
        }
    }

    /// Marks a case that is skipped on Windows, for this reason.
    pub fn not_on_windows(self, why: &'static str) -> Self {
        Self {
            obstacle: cfg!(windows).then_some(why),
            ..self
        }
    }

    /// Marks a case that needs sparse resources.
    pub fn sparse(self) -> Self {
        self.not_on_windows("Hornito has no sparse resources on Windows")
    }

    /// Runs the case in a process of its own, where what the driver prints is captured.
    pub fn isolated(mut self) -> Self {
        self.isolation.get_or_insert_default();
        self
    }

    /// Runs the case in a process of its own, with one of Hornito's settings.
    pub fn with_setting(mut self, name: &'static str, value: &'static str) -> Self {
        self.isolation
            .get_or_insert_default()
            .environment
            .push((name, value));
        self.hornito_only()
    }

    /// Runs the case in a process of its own, which must end in this way.
    pub fn with_ending(mut self, ending: Ending) -> Self {
        self.isolation.get_or_insert_default().ending = Some(ending);
        self.hornito_only()
    }

    /// Runs the case in a process of its own, where so many lines of stderr must hold `text`.
    pub fn with_lines(mut self, text: &'static str, count: RangeInclusive<usize>) -> Self {
        let lines = Lines { text, count };
        self.isolation.get_or_insert_default().lines.push(lines);
        self.hornito_only()
    }

    /// Runs the case in a process of its own, where Hornito must print one message that holds all
    /// of `words`.
    pub fn with_message(mut self, words: &'static [&'static str]) -> Self {
        self.isolation.get_or_insert_default().message = Some(words);
        self.hornito_only()
    }
}
