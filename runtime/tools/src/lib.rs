//! What users ask of a run besides its results: settings, reports, scripts and captures, the
//! profile, coverage, and plugins.
//!
//! The driver and the command both use this crate, so a setting means the same in each. It
//! promises two things:
//!
//! - A setting that cannot be honoured is an error, and is never passed over in silence.
//! - Every script, capture, suppression file and baseline of an earlier release still opens.
//!
//! ```
//! use hornito_tools::settings::Settings;
//!
//! let settings = Settings::preview(&[("HORNITO_THREADS", "2".into())]);
//! assert_eq!(settings.threads, 2);
//!
//! let mistaken = Settings::preview(&[("HORNITO_THREADS", "many".into())]);
//! assert!(mistaken.validate().unwrap_err().contains("HORNITO_THREADS"));
//! ```

pub mod baseline;
pub mod coverage;
pub mod device;
mod expression;
pub mod files;
pub mod line_marks;
pub mod modules;
mod observers;
mod plugin;
pub mod policy;
mod profile;
mod report;
pub mod script;
pub mod session;
pub mod settings;
mod suppression;
pub mod test_log;
mod value;

pub use self::expression::{Expression, Frame, Needs, Sieve};
pub use self::observers::Tools;
pub use self::profile::PROFILE_VERSION;
pub use self::report::Reporter;
pub use self::suppression::Suppressions;
pub use self::value::{Computed, Member, Seat, State, Value};
