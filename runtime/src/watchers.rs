//! Shares a dispatch's probes out between the checker and an observer.

use std::sync::Arc;

use hornito_checker::{Inspection, Inspector};
use hornito_engine::probe::{Event, Layout};
use hornito_engine::{Interruption, Launch, ProbeHandler, Watcher};
use hornito_ir::{Context, ImageCall, Probe, Touch};

use crate::observe::{Observer, Outline, Relay};

pub(crate) struct Watchers<'a> {
    pub inspection: Option<&'a Inspection>,
    pub observer: Option<&'a dyn Observer>,
    /// What the program's hooks mean, if it has any.
    pub outline: Option<&'a Arc<Outline>>,
}

impl Watcher for Watchers<'_> {
    fn handler<'a>(
        &'a self,
        launch: &'a Launch<'a>,
        context: &'a Context,
        layout: Layout<'a>,
    ) -> Option<Box<dyn ProbeHandler + 'a>> {
        let inspector = self
            .inspection
            .and_then(|inspection| Inspector::new(launch, inspection, context, layout));
        let (Some(observer), Some(outline)) = (self.observer, self.outline) else {
            return Some(inspector?);
        };
        let relay = Relay::new(observer.watch(launch, outline), outline, layout);
        Some(Box::new(Observed { inspector, relay }))
    }

    fn time_out(&self, launch: &Launch<'_>, context: &Context, interruption: Interruption) {
        if let Some(inspection) = self.inspection {
            inspection.time_out(launch, context, interruption);
        }
    }
}

/// The observer's hooks go to the relay, and all other probes to the checker if it is on.
struct Observed<'a> {
    inspector: Option<Box<Inspector<'a>>>,
    relay: Box<Relay<'a>>,
}

impl ProbeHandler for Observed<'_> {
    fn limit(&mut self, key: u32, size: u8, may_race: bool) -> u32 {
        self.inspector
            .as_mut()
            .map_or(u32::MAX, |inspector| inspector.limit(key, size, may_race))
    }

    fn is_idle(&mut self, touch: Touch, key: u32) -> bool {
        self.inspector
            .as_mut()
            .is_none_or(|inspector| inspector.is_idle(touch, key))
    }

    fn access(&mut self, touch: Touch, event: Event<'_>, origins: &mut [u32]) {
        if let Some(inspector) = &mut self.inspector {
            inspector.access(touch, event, origins);
        }
    }

    fn texels(&mut self, call: ImageCall, touch: Touch, event: Event<'_>, origins: &mut [u32]) {
        if let Some(inspector) = &mut self.inspector {
            inspector.texels(call, touch, event, origins);
        }
    }

    fn count(&mut self, block: u32, invocations: u64, subgroups: u64) {
        self.relay.count(block, invocations, subgroups);
    }

    fn probe(&mut self, probe: Probe, event: Event<'_>, answers: &mut [u32]) {
        match (probe, &mut self.inspector) {
            (Probe::Observe(hook), inspector) => {
                self.relay.observe(hook, event, inspector.as_deref_mut())
            }
            (_, Some(inspector)) => inspector.probe(probe, event, answers),
            (_, None) => {}
        }
    }
}
