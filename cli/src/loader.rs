//! Says what to install on a machine that has no Vulkan loader.
//!
//! Some apps bring a loader of their own, so a missing one is never a reason to refuse a run.

use hornito_system::loader::{HOW_TO_INSTALL, LIBRARY};

/// A clause that says so, and then advice, if the system's loader cannot be opened.
pub(crate) fn advice_if_missing() -> Option<String> {
    // SAFETY: the loader's initialisers only set up its own locks and read the environment.
    let opened = unsafe { libloading::Library::new(LIBRARY) };
    opened.is_err().then(|| {
        format!(
            "the Vulkan loader ({LIBRARY}) is missing, and apps that bring none need it to find \
             Hornito. {HOW_TO_INSTALL}"
        )
    })
}
