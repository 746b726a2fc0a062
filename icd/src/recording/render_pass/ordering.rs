//! Showing a render pass to the checker: its accesses, its dependencies and its layout transitions.
//!
//! What a subpass does to a plane is one access, since its steps need no barriers between them. A
//! dependency is a barrier for all memory. Those on earlier commands stand at the pass's beginning,
//! with the transitions from the initial layouts, and those for later commands at its end. That
//! orders a little more than Vulkan promises, so a pass of several subpasses may hide a finding.

use ash::vk::{self, AttachmentLoadOp as Load, AttachmentStoreOp as Store, ImageLayout as Layout};
use ash::vk::{AccessFlags2 as Access, PipelineStageFlags2 as Mask};
use hornito_runtime::check::{Dependency, Kind, ShadowedRange, Stages};
use hornito_runtime::image::Aspect;
use hornito_tools::policy;
use rustc_hash::FxHashSet;

use super::instance::Instance;
use super::surface::NAME;
use crate::error::Result;
use crate::objects::render_pass::{PlaneUse, SubpassDependency, Views};
use crate::recording::barrier::{Barriers, are_needed};
use crate::recording::stages::{Scope, dependency};
use crate::recording::{CommandBuffer, Transfer};

const OF_COLOR: Transfer = Transfer {
    name: NAME,
    stage: Stages::COLOR_OUTPUT,
};
const OF_DEPTH: Transfer = Transfer {
    name: NAME,
    stage: Stages::FRAGMENT_TESTS,
};

const NOTHING: Scope = Scope {
    stages: Mask::NONE,
    access: Access::NONE,
};

fn scopes(SubpassDependency { scopes, .. }: &SubpassDependency) -> Dependency {
    let source = Scope {
        stages: scopes.src_stage_mask,
        access: scopes.src_access_mask,
    };
    let target = Scope {
        stages: scopes.dst_stage_mask,
        access: scopes.dst_access_mask,
    };
    dependency(source, target)
}

/// The pass's side of the implicit dependency of a transition.
fn attachment_accesses() -> Scope {
    Scope {
        stages: Mask::ALL_COMMANDS,
        access: Access::COLOR_ATTACHMENT_READ
            | Access::COLOR_ATTACHMENT_WRITE
            | Access::DEPTH_STENCIL_ATTACHMENT_READ
            | Access::DEPTH_STENCIL_ATTACHMENT_WRITE,
    }
}

fn is_read_only(layout: Layout, aspect: Aspect) -> bool {
    match layout {
        Layout::DEPTH_READ_ONLY_STENCIL_ATTACHMENT_OPTIMAL => aspect == Aspect::Depth,
        Layout::DEPTH_ATTACHMENT_STENCIL_READ_ONLY_OPTIMAL => aspect == Aspect::Stencil,
        Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL
        | Layout::DEPTH_READ_ONLY_OPTIMAL
        | Layout::STENCIL_READ_ONLY_OPTIMAL
        | Layout::SHADER_READ_ONLY_OPTIMAL
        | Layout::READ_ONLY_OPTIMAL => true,
        _ => false,
    }
}

/// The first or the last subpass that uses a plane.
#[derive(Clone, Copy)]
struct OuterUse {
    subpass: u32,
    layout: Layout,
}

impl Instance {
    /// Records the dependencies on earlier commands, and the transitions from the initial layouts.
    pub(super) fn order_beginning(&self, commands: &CommandBuffer) -> Result {
        if !are_needed() {
            return Ok(());
        }
        let pass = &self.setup.description;
        let mut barriers = Barriers::default();
        let mut explicit = FxHashSet::default();
        for external in &pass.dependencies {
            if external.source == vk::SUBPASS_EXTERNAL {
                barriers.add(scopes(external), None, false)?;
                explicit.insert(external.target);
            }
        }
        let views = self.all_views();
        let firsts = self.outer_uses((0..pass.subpasses.len()).rev());
        for (number, (plane, first)) in pass.planes.iter().zip(firsts).enumerate() {
            // A plane that no subpass uses goes straight to its final layout.
            let layout = first.map_or(plane.final_layout, |first| first.layout);
            let is_explicit = first.is_some_and(|first| explicit.contains(&first.subpass));
            let target = if is_explicit {
                NOTHING
            } else {
                attachment_accesses()
            };
            if layout != plane.initial_layout {
                let own = dependency(NOTHING, target);
                self.add_transition(&mut barriers, number, views, own, plane.initial_layout)?;
            }
        }
        barriers.record(commands, Vec::new())
    }

    /// Records the dependencies of the current subpass on earlier ones.
    pub(super) fn order_subpass(&self, commands: &CommandBuffer) -> Result {
        let mut barriers = Barriers::default();
        for inner in self.subpass().dependencies.iter().filter(|_| are_needed()) {
            barriers.add(scopes(inner), None, false)?;
        }
        barriers.record(commands, Vec::new())
    }

    /// Records the transitions to the final layouts, and the dependencies for later commands.
    pub(super) fn order_end(&self, commands: &CommandBuffer) -> Result {
        if !are_needed() {
            return Ok(());
        }
        let pass = &self.setup.description;
        let mut barriers = Barriers::default();
        let mut explicit = FxHashSet::default();
        for external in &pass.dependencies {
            if external.target == vk::SUBPASS_EXTERNAL {
                barriers.add(scopes(external), None, false)?;
                explicit.insert(external.source);
            }
        }
        let views = self.all_views();
        let lasts = self.outer_uses(0..pass.subpasses.len());
        for (number, (plane, last)) in pass.planes.iter().zip(lasts).enumerate() {
            if let Some(last) = last.filter(|last| last.layout != plane.final_layout) {
                let is_explicit = explicit.contains(&last.subpass);
                let source = if is_explicit {
                    NOTHING
                } else {
                    attachment_accesses()
                };
                let own = dependency(source, NOTHING);
                self.add_transition(&mut barriers, number, views, own, last.layout)?;
            }
        }
        barriers.record(commands, Vec::new())
    }

    /// The views of any subpass, which are those that a transition applies to.
    fn all_views(&self) -> Views {
        let subpasses = self.setup.description.subpasses.iter();
        subpasses.fold(0, |views, subpass| views | subpass.views())
    }

    /// For each plane, the last of `subpasses` that uses it.
    fn outer_uses(&self, subpasses: impl Iterator<Item = usize>) -> Vec<Option<OuterUse>> {
        let mut outer = vec![None; self.planes.len()];
        for number in subpasses {
            for used in &self.setup.description.subpasses[number].uses {
                outer[used.plane] = Some(OuterUse {
                    subpass: number as u32,
                    layout: used.layout,
                });
            }
        }
        outer
    }

    fn add_transition(
        &self,
        barriers: &mut Barriers,
        plane: usize,
        views: Views,
        dependency: Dependency,
        old_layout: Layout,
    ) -> Result {
        let surface = &self.planes[plane].surface;
        let spans = self.layers(views).map(|layers| surface.span_of(layers));
        barriers.add_image(dependency, spans.collect::<Result<_>>()?, Some(old_layout))
    }

    /// Records the access of the current subpass to each of its planes.
    pub(super) fn show_accesses(&self, commands: &CommandBuffer) -> Result {
        if !policy::is_on(Kind::MissingBarrier) {
            return Ok(());
        }
        let mut uses = self.subpass().uses.iter();
        uses.try_for_each(|used| self.show_access(commands, used))
    }

    fn show_access(&self, commands: &CommandBuffer, used: &PlaneUse) -> Result {
        let subpass = self.subpass();
        let plane = &self.setup.description.planes[used.plane];
        let state = &self.planes[used.plane];
        let only_if = |condition: bool, views: Views| if condition { views } else { 0 };
        let is_resolved = subpass.resolves.iter().any(|it| it.source == used.plane);
        // A resolve reads what is older than the subpass only if the subpass has not replaced it.
        let reads = only_if(plane.load == Load::LOAD, used.loads)
            | only_if(
                is_resolved && !state.is_changed,
                subpass.views() & !used.loads,
            );
        // A store in a read-only layout has nothing to write, and apps rely on that.
        let can_write = !is_read_only(used.layout, plane.aspect);
        let load_writes = matches!(plane.load, Load::CLEAR | Load::DONT_CARE);
        let writes = only_if(can_write && load_writes, used.loads)
            | only_if(state.is_changed, subpass.views())
            | only_if(can_write && plane.store != Store::NONE, used.stores);
        let read_regions: Vec<_> = self.regions(reads).collect();
        let written_regions: Vec<_> = self.regions(writes).collect();

        let is_color = plane.aspect == Aspect::Color || used.is_resolved_into;
        let transfer = if is_color { &OF_COLOR } else { &OF_DEPTH };
        let surface = state.surface.clone();
        if writes != 0 {
            commands.name_ends(None, &surface.span())?;
        } else {
            commands.name_ends(Some(&surface.span()), &Default::default())?;
        }
        commands.record_transfer(transfer, move |_| {
            let texels = surface.texels()?;
            for (regions, writes) in [(&read_regions, false), (&written_regions, true)] {
                let rows = regions
                    .iter()
                    .flat_map(|it| texels.box_rows(it.first, it.extent));
                rows.for_each(|row| row.note_accessed(writes));
            }
            Ok(())
        })
    }
}
