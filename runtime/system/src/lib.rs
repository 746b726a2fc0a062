//! All of Hornito that depends on the operating system.
//!
//! The modules below are the interface. Each system has a folder with a file for each of them, and
//! no other crate asks which system it runs on. Where a system lacks something, a constant says so,
//! and the driver does not offer it. `docs/platforms.md` lists the differences.
//!
//! ```
//! use hornito_system::{clock, pages};
//!
//! assert!(pages::available().is_none_or(|bytes| bytes <= pages::total()));
//! let clock = clock::CLOCKS[0];
//! assert!(clock::read(clock) <= clock::read(clock));
//! ```

#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod os;

/// Running an app as if the command were not in between.
pub mod child {
    pub use crate::os::child::{
        Paused, ProcessTree, SignalsPassedOn, code, command, has_output, interruption,
        pass_signals_on, pause, run, share_fate, unread_output, violent_end,
    };
}

/// The clocks that timestamps can be calibrated against.
pub mod clock {
    pub use crate::os::clock::{CLOCKS, period, read};

    /// A clock that Vulkan has a time domain for.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub enum Clock {
        Monotonic,
        MonotonicRaw,
        PerformanceCounter,
    }
}

/// The end of the process that has loaded the driver.
pub mod exit {
    pub use crate::os::exit::{at_exit, keep_library_loaded, set_judge, watch_immediate_exits};

    /// Called after the exit handlers, with whether the process is about to succeed. Gives whether
    /// it must exit with 1 instead. It must not unwind.
    pub type Judge = fn(is_success: bool) -> bool;

    /// What a process says when it is failed on a way out that allows no summary.
    pub(crate) const LAST_WORDS: &str =
        "hornito: error: exiting with 1 instead of 0: the process had findings or errors\n";
}

/// Paths, and the directories that are a user's own.
pub mod files {
    pub use crate::os::files::{
        LIST_SEPARATORS, cache_directory, can_hold_code, duplicate, is_private, make_directory,
        make_readable, shell_word, spare_directory, take_standard_output, with_slashes,
    };
}

/// How the Vulkan loader finds drivers.
pub mod loader {
    pub use crate::os::loader::{
        HOW_TO_INSTALL, LIBRARY, WINDOW_SYSTEM, drop_elevation, is_elevated,
    };

    /// What apps expect a surface extension for.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub enum WindowSystem {
        Xlib,
        Win32,
    }
}

/// Memory, beyond what `memmap2` does on every system.
pub mod pages {
    pub use crate::os::pages::{
        CAN_ALIAS, alias, available, is_mapped, make_shareable, prefer_huge, total, unalias,
    };
}

/// A process's environment, and its ancestors.
pub mod process {
    pub use crate::os::process::{announce, announced_by_ancestors, variable_name};
}

/// Sharing memory and signals with other processes through file descriptors.
pub mod sharing {
    pub use crate::os::sharing::{
        HAS_DESCRIPTORS, close, copy_descriptor, into_descriptor, is_sync_file, sealed_file,
        sealed_size, sleep_on, wait_for_sync_file, wake_all,
    };
}

/// The signals of the program that has loaded the driver, and Ctrl-C.
pub mod signals {
    pub use crate::os::signals::{BROKEN_PIPE_CODE, Change, blocked, catch_interrupts};
}

/// The standard error of the program that has loaded the driver. That may have closed it, or piped
/// it to a reader that has gone.
pub mod stderr {
    pub use crate::os::stderr::{destination, remember, write};

    /// Identifies a file, a pipe or a terminal.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct Destination {
        pub(crate) device: u64,
        pub(crate) file: u64,
    }
}

/// Seeing which pages the host program has touched.
pub mod touch {
    pub use crate::os::touch::{CAN_SEE, Window, Windows};
}
