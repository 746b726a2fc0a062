//! Coverage of shaders: which lines, branches and functions some invocation has reached.
//!
//! A shader only sets a flag for each edge of a branch that it takes. The rest is worked out here.
//!
//! | Module | Job |
//! |---|---|
//! | `graph` | From the edges that were taken to all that has run. |
//! | `map` | From a module's instructions to source lines. |
//! | `file_map` | The result of that, for one file. |
//! | `texts` | The source that a module holds. |
//! | `sources` | Finds a source on disk, or names a copy of it. |
//! | `hits` | One file's coverage, as a value. |
//! | `lcov` | The format. |
//! | `store` | An LCOV file that several processes add to. |
//! | `recorder` | Writes what this process has reached, after each dispatch that has news. |

mod file_map;
mod graph;
mod hits;
mod lcov;
mod map;
mod recorder;
mod sources;
mod store;
pub(crate) mod texts;

pub use self::hits::{Branch, Function, Hits, Line, Share, Totals};
pub(crate) use self::recorder::announce;
pub use self::recorder::{finish, flags_for, is_on, record, start};
pub use self::sources::SourceFile;
pub use self::store::Store;

/// The coverage of some shaders.
#[derive(Clone, Debug, Default)]
pub struct Coverage {
    /// In the order of their names.
    pub files: Vec<SourceFile>,
}

impl Coverage {
    /// The sums over all files.
    pub fn totals(&self) -> Totals {
        self.files.iter().map(|file| file.hits.totals()).sum()
    }
}
