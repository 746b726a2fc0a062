//! What the checker is told of an app's memory, and of the lifetimes of its objects.

use std::sync::{Arc, Weak};

use hornito_runtime::Memory;
use hornito_runtime::check::{Kind, ShadowedMemory};

use super::is_on;
use crate::settings::Settings;

/// Lets the checker tell when its owner has been destroyed. It is empty while checks are off.
pub struct Life(Option<Arc<()>>);

impl Default for Life {
    fn default() -> Self {
        Self(Settings::get().checks.any().then(Arc::default))
    }
}

impl Life {
    /// A weak reference that dies with the owner.
    pub fn token(&self) -> Option<Weak<()>> {
        self.0.as_ref().map(Arc::downgrade)
    }
}

/// Prepares an allocation that the app has asked for.
pub fn adopt(memory: &Arc<Memory>) {
    let settings = Settings::get();
    if let Some(seed) = settings.seed {
        memory.scramble(seed);
    }
    if settings.checks.any() {
        // A pipeline that is not checked could write anything.
        memory.watch(is_on(Kind::Uninitialized) && settings.check_pipelines.is_empty());
    }
}

/// Prepares memory that may be written out of the checker's sight: the addresses of a sparse
/// resource, or what is shared with the host program or another device.
pub fn adopt_shared(memory: &Memory) {
    if Settings::get().checks.any() {
        memory.watch(false);
    }
}
