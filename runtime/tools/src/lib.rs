//! What users ask of a run besides its results: settings, reports, scripts and captures, the
//! profile, and plugins.

mod expression;
mod observers;
mod plugin;
pub mod policy;
mod profile;
mod report;
pub mod script;
pub mod session;
pub mod settings;
mod suppression;
mod value;

pub use self::expression::{Frame, State};
pub use self::observers::Tools;
pub use self::profile::PROFILE_VERSION;
pub use self::report::Reporter;
pub use self::suppression::Suppressions;
pub use self::value::Value;
