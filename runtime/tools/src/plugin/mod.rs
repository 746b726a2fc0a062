//! Plugins: observers in shared libraries, behind the C interface of `include/hornito_plugin.h`.
//!
//! A plugin is trusted as any library that the user loads is: each call here is safe if it keeps to
//! that header.

mod abi;
mod watcher;

use std::error::Error;
use std::ffi::CString;
use std::mem::ManuallyDrop;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, RwLock};

use hornito_engine::Launch;
use hornito_runtime::observe::{Command, Detail, Observer, Outline, Watcher};
use libloading::Library;

use self::watcher::PluginWatcher;

const VERSION_SYMBOL: &str = "hornito_plugin_version";
const INIT_SYMBOL: &str = "hornito_plugin_init";

pub(crate) struct Plugin {
    table: abi::Plugin,
    /// Held while the plugin may be called: shared if it is thread-safe, and otherwise alone.
    turn: RwLock<()>,
    has_finished: AtomicBool,
}

impl Plugin {
    /// The library is never unloaded, since it may have started threads.
    pub fn load(path: &Path) -> Result<Self, String> {
        let name = path.display();
        // The system would look for a bare name everywhere but here.
        let file = if path.is_file() {
            &Path::new(".").join(path)
        } else {
            path
        };
        // SAFETY: the user has asked for this library's code to run.
        let library = ManuallyDrop::new(unsafe { Library::new(file) }.map_err(|error| {
            format!(
                "cannot load {name}: {}",
                error
                    .source()
                    .map_or_else(|| error.to_string(), ToString::to_string)
            )
        })?);
        let missing = |symbol| {
            format!("{name} is not a plugin: it does not export `{symbol}` with C linkage")
        };
        // SAFETY: this function has the same signature in every version of the header.
        let version = unsafe {
            let function = library.get::<abi::VersionFn>(VERSION_SYMBOL.as_bytes());
            function.map_err(|_| missing(VERSION_SYMBOL))?()
        };
        if version != abi::VERSION {
            let own = abi::VERSION;
            return Err(format!(
                "{name} was built for version {version} of hornito_plugin.h; rebuild it for {own}"
            ));
        }
        let mut table = abi::Plugin::default();
        // SAFETY: the version shows that the plugin was built with the header that `abi` follows.
        let status = unsafe {
            let function = library.get::<abi::InitFn>(INIT_SYMBOL.as_bytes());
            function.map_err(|_| missing(INIT_SYMBOL))?(&mut table)
        };
        if status != 0 {
            return Err(format!(
                "{name} refused to start: `{INIT_SYMBOL}` returned {status}"
            ));
        }
        Ok(Self {
            table,
            turn: RwLock::new(()),
            has_finished: false.into(),
        })
    }

    pub fn observer(&self, pipeline: Option<Box<str>>) -> Box<dyn Observer + '_> {
        Box::new(Attached {
            plugin: self,
            pipeline: c_string(&*pipeline.unwrap_or_default()),
        })
    }

    /// Tells the plugin that the process is ending. If a command is running, the plugin is not
    /// told, since that command might never end.
    pub fn finish(&self) {
        if let Ok(_turn) = self.turn.try_write()
            && !self.has_finished.swap(true, Ordering::Relaxed)
            && let Some(finish) = self.table.finish
        {
            // SAFETY: the callback and its context come from the plugin's own table, and the
            // lock keeps other calls out.
            unsafe { finish(self.table.context) };
        }
    }

    fn is_thread_safe(&self) -> bool {
        self.table.flags & abi::THREAD_SAFE != 0
    }

    /// Waits until the plugin may be called, and gives the guard for that.
    fn take_turn(&self) -> impl Sized {
        (
            self.is_thread_safe().then(|| self.turn.read()),
            (!self.is_thread_safe()).then(|| self.turn.write()),
        )
    }

    /// The callbacks, until the plugin has finished.
    fn table(&self) -> Option<&abi::Plugin> {
        (!self.has_finished.load(Ordering::Relaxed)).then_some(&self.table)
    }
}

/// What comes from a module or a Vulkan string has no zero in it.
fn c_string(text: impl Into<Vec<u8>>) -> CString {
    CString::new(text).unwrap_or_default()
}

struct Attached<'a> {
    plugin: &'a Plugin,
    pipeline: CString,
}

impl Observer for Attached<'_> {
    fn detail(&self) -> Detail {
        if self.plugin.table.watches_shaders() {
            Detail::Events
        } else {
            Detail::Commands
        }
    }

    fn is_parallel(&self) -> bool {
        self.plugin.is_thread_safe() || !self.plugin.table.watches_shaders()
    }

    fn command(&self, command: Command<'_>, run: &mut dyn FnMut()) {
        let launch = if let Command::Dispatch { launch, .. } = command {
            Some(launch)
        } else {
            None
        };
        let entry_point = c_string(launch.map_or("", |launch| &launch.options.entry_point));
        let module = c_string(
            launch
                .map(|launch| launch.module.fingerprint())
                .unwrap_or_default(),
        );
        let described = abi::Command {
            kind: if launch.is_some() {
                abi::DISPATCH
            } else {
                abi::TRANSFER
            },
            subgroup_size: launch.map_or(0, |launch| launch.options.subgroup_size),
            base_workgroup: launch.map_or([0; 3], |launch| launch.base_workgroup),
            workgroup_count: launch.map_or([0; 3], |launch| launch.workgroup_count),
            workgroup_size: launch.map_or([0; 3], |launch| launch.workgroup_size),
            pipeline: self.pipeline.as_ptr(),
            entry_point: entry_point.as_ptr(),
            module: module.as_ptr(),
        };
        let tell = |pick: fn(&abi::Plugin) -> abi::CommandFn| {
            if let Some(callback) = self.plugin.table().and_then(pick) {
                // SAFETY: the callback and its context come from the plugin's own table. The
                // strings in `described` outlive the call, and this thread has its turn.
                unsafe { callback(self.plugin.table.context, &described) };
            }
        };
        let turn = self.plugin.take_turn();
        tell(|table| table.command_begin);
        // Only a dispatch keeps the turn while it runs. Any other command may be waiting for an
        // event that another queue sets.
        let turn = launch.is_some().then_some(turn);
        run();
        let _turn = turn.unwrap_or_else(|| self.plugin.take_turn());
        tell(|table| table.command_end);
    }

    fn watch<'a>(&'a self, _: &'a Launch<'a>, outline: &'a Arc<Outline>) -> Box<dyn Watcher + 'a> {
        Box::new(PluginWatcher::new(self.plugin.table(), outline))
    }
}
