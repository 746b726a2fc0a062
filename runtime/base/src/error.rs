//! What can go wrong between a module's bytes and the end of a dispatch.

/// Why a module was refused or a dispatch did not finish. Each message names the culprit.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The module breaks a rule of SPIR-V without which it has no meaning.
    #[error("invalid SPIR-V: {0}")]
    Invalid(String),
    /// The module is well formed, but asks for something that Hornito does not do.
    #[error("{0} is not supported")]
    Unsupported(String),
    /// The module is larger, in some respect, than a stated limit.
    #[error("{what} exceeds the limit of {limit}")]
    Limit {
        /// The quantity, with its value where that is known.
        what: String,
        /// The largest value accepted.
        limit: u64,
    },
    /// No compute entry point has the requested name.
    #[error("the module has no compute entry point named {name:?}; it has {known:?}")]
    UnknownEntryPoint {
        /// The name asked for.
        name: String,
        /// The names of the module's compute entry points.
        known: Vec<String>,
    },
    /// No function has the name that a wave asks for. A wave is one subgroup that runs any function
    /// of a module, in place of an entry point.
    #[error(
        "the module has no function named {name:?}; its functions are:{}",
        list(known)
    )]
    UnknownFunction {
        /// The name asked for.
        name: String,
        /// The names of the module's functions.
        known: Vec<String>,
    },
    /// A wave's arguments do not suit its function.
    #[error("cannot call {0}")]
    Arguments(String),
    /// The system refused an allocation.
    #[error("out of memory: cannot allocate {0} bytes")]
    OutOfMemory(u64),
    /// Blocks of sparse memory cannot be bound as asked.
    #[error("cannot bind: {0}")]
    Unbindable(String),
    /// The dispatch ran past its time limit.
    #[error("the dispatch ran past its time limit, {0}")]
    Timeout(String),
    /// A bug in Hornito stopped the work.
    #[error("internal error: {0}")]
    Internal(String),
}

/// Each name on a line of its own.
fn list(names: &[String]) -> String {
    names
        .iter()
        .fold(String::new(), |list, name| list + "\n  - " + name)
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Makes an [`Error::Invalid`] from a format string.
#[macro_export]
macro_rules! invalid {
    ($($arg:tt)*) => { $crate::Error::Invalid(format!($($arg)*)) };
}

/// Makes an [`Error::Unsupported`] from a format string.
#[macro_export]
macro_rules! unsupported {
    ($($arg:tt)*) => { $crate::Error::Unsupported(format!($($arg)*)) };
}

/// Refuses a `value` above `limit`.
pub fn within(what: &str, value: u64, limit: u64) -> Result<()> {
    if value <= limit {
        Ok(())
    } else {
        Err(Error::Limit {
            what: format!("{what} ({value})"),
            limit,
        })
    }
}

/// Turns a panic in `work` into an error.
pub fn guard<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let text = payload
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(payload.downcast_ref::<&str>().copied());
        Err(Error::Internal(text.unwrap_or("a panic").into()))
    })
}
