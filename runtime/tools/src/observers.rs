//! The observers that the settings ask for: plugins and the profiler.

use std::sync::OnceLock;

use hornito_runtime::observe::{Command, Observer};

use crate::plugin::Plugin;
use crate::profile::Profiler;
use crate::settings::Settings;

/// The plugins and the profiler of this process.
pub struct Tools {
    plugins: Vec<Plugin>,
    profiler: Option<Profiler>,
}

impl Tools {
    /// Loads them on the first call. Gives `None` if there is none, and an error if one cannot be
    /// used.
    pub fn get() -> Result<Option<&'static Self>, &'static str> {
        static TOOLS: OnceLock<Result<Tools, String>> = OnceLock::new();
        let tools = TOOLS
            .get_or_init(|| Self::load(Settings::get()))
            .as_ref()
            .map_err(String::as_str)?;
        Ok((!tools.plugins.is_empty() || tools.profiler.is_some()).then_some(tools))
    }

    fn load(settings: &Settings) -> Result<Self, String> {
        let profiler = settings
            .profile_data
            .as_ref()
            .map(|path| Profiler::new(path, settings.profile_counts));
        let profiler = profiler
            .transpose()
            .map_err(|problem| format!("HORNITO_PROFILE_DATA: {problem}"))?;
        let plugins: Result<_, _> = settings
            .plugins
            .iter()
            .map(|path| Plugin::load(path))
            .collect();
        Ok(Self {
            plugins: plugins.map_err(|problem| format!("HORNITO_PLUGINS: {problem}"))?,
            profiler,
        })
    }

    /// The observer for a dispatch of the pipeline that the app has given this name.
    pub fn observer(&self, pipeline: Option<Box<str>>) -> impl Observer {
        let plugins = self
            .plugins
            .iter()
            .map(|plugin| plugin.observer(pipeline.clone()));
        // The profiler is innermost, so that it does not time the plugins' command callbacks.
        plugins
            .chain(
                self.profiler
                    .iter()
                    .map(|profiler| profiler.observer(pipeline.clone())),
            )
            .collect::<Vec<_>>()
    }

    /// Runs a command other than a dispatch.
    pub fn transfer(&self, run: &mut dyn FnMut()) {
        self.observer(None).command(Command::Transfer, run);
    }

    /// Writes out the profile so far.
    pub fn flush(&self) {
        self.profiler.iter().for_each(Profiler::flush);
    }

    /// Writes out the profile and tells the plugins that the process is ending. They hear nothing
    /// after that.
    pub fn finish(&self) {
        self.flush();
        self.plugins.iter().for_each(Plugin::finish);
    }
}
