//! The driver's side of plugins and the profiler.

use std::sync::Once;

use ash::vk;
use hornito_tools::Tools;

use crate::error::{Error, Result};

/// Loads what the settings ask for, and has it finished at exit.
pub(crate) fn load() -> Result {
    static AT_EXIT: Once = Once::new();
    extern "C" fn at_exit() {
        _ = std::panic::catch_unwind(|| get().map(Tools::finish));
    }
    if Tools::get()
        .map_err(|problem| Error::new(vk::Result::ERROR_INITIALIZATION_FAILED, problem))?
        .is_some()
    {
        // SAFETY: the library is never unloaded. The plugins have been loaded, so this runs before
        // their destructors.
        AT_EXIT.call_once(|| _ = unsafe { libc::atexit(at_exit) });
    }
    Ok(())
}

pub(crate) fn get() -> Option<&'static Tools> {
    Tools::get().ok().flatten()
}

/// Runs a command other than a dispatch.
pub(crate) fn transfer(action: impl Fn() -> Result) -> Result {
    let Some(tools) = get() else { return action() };
    let mut result = Ok(());
    tools.transfer(&mut || result = action());
    result
}
