//! Recording render passes. They clear, resolve and discard attachments; a draw is refused.
//!
//! | Module | Job |
//! |---|---|
//! | [`instance`] | Goes through the subpasses of a pass that has begun. |
//! | [`surface`] | Records what happens to the texels of one attachment. |
//! | [`ordering`] | Shows a pass's accesses, dependencies and transitions to the checker. |
//! | [`dynamic`] | Turns dynamic rendering into a pass of one subpass. |

pub(crate) mod dynamic;
mod instance;
mod ordering;
mod surface;

use std::sync::Arc;

use ash::vk;
use hornito_runtime::image::Aspect;

pub(super) use self::instance::Instance;
use self::instance::{Clears, Description, Setup};
use super::CommandBuffer;
use super::condition::{self, Condition};
use crate::abi::{Count, Shared, Unused, Valid};
use crate::error::{Result, refusal};
use crate::host::memory::{collect, push};
use crate::objects::query_pool::QueryPool;
use crate::objects::render_pass::framebuffer::Attachment;

/// What a secondary command buffer leaves to the primary one, which alone knows the attachments and
/// the views of the pass that it is executed in.
pub(crate) type Deferred = Box<dyn Fn(&CommandBuffer) -> Result + Send + Sync>;

impl CommandBuffer {
    /// Gives `change` the pass that has begun, if any. The pass is outside the buffer's lock
    /// meanwhile, so that `change` can record commands.
    fn edit_pass(&self, change: impl FnOnce(&mut Option<Box<Instance>>) -> Result) -> Result {
        let mut taken = None;
        self.edit(|state| {
            taken = Some(state.pass.take());
            Ok(())
        })?;
        let Some(mut pass) = taken else {
            return Ok(());
        };
        change(&mut pass)?;
        self.edit(|state| {
            state.pass = pass;
            Ok(())
        })
    }

    fn defer(&self, action: impl Fn(&Self) -> Result + Send + Sync + 'static) -> Result {
        self.edit(|state| push(&mut state.recording.deferred, Box::new(action)))
    }

    fn begin_pass(&self, setup: Setup) -> Result {
        self.edit_pass(|pass| {
            if pass.is_some() {
                return Err(refusal!("the last render pass has not ended"));
            }
            *pass = Some(Box::new(Instance::begin(self, setup)?));
            Ok(())
        })
    }
}

fn no_pass<T>() -> Result<T> {
    Err(refusal!("no render pass has begun"))
}

/// The render area, which a device group may give in place of its `own`.
fn area_of(
    own: vk::Rect2D,
    group: Option<&Valid<vk::DeviceGroupRenderPassBeginInfo>>,
) -> Result<vk::Rect2D> {
    let areas = group.map_or(Ok(&[][..]), |group| group.p_device_render_areas())?;
    Ok(areas.first().map_or(own, |area| **area))
}

/// The components that an aspect is cleared to.
fn components(value: &vk::ClearValue, aspect: Aspect) -> [u32; 4] {
    // SAFETY: the union's members are plain numbers, and the app has set that of the aspect.
    unsafe {
        match aspect {
            Aspect::Depth => [value.depth_stencil.depth.to_bits(); 4],
            Aspect::Stencil => [value.depth_stencil.stencil & u32::from(u8::MAX); 4],
            _ => value.color.uint32,
        }
    }
}

/// Either form of the command.
pub(crate) fn begin<Contents>(
    commands: &CommandBuffer,
    info: &Valid<vk::RenderPassBeginInfo>,
    _: Unused<Contents>,
) -> Result {
    let pass = info.render_pass().get()?;
    let framebuffer = info.framebuffer().get()?;
    let given = info.next::<vk::RenderPassAttachmentBeginInfo>();
    let given = given.map_or(Ok(&[][..]), |it| it.p_attachments())?;
    let attachments = if given.is_empty() {
        collect(framebuffer.attachments.iter().cloned().map(Ok))?
    } else {
        collect(given.iter().map(Attachment::of))?
    };
    let clear_values = collect(pass.planes.iter().map(|plane| {
        if plane.load != vk::AttachmentLoadOp::CLEAR {
            return Ok([0; 4]);
        }
        let number = plane.attachment;
        let value = info.p_clear_values().get(number);
        let value = value.ok_or_else(|| refusal!("attachment {number} has no clear value"))?;
        Ok(components(value, plane.aspect))
    }))?;
    commands.begin_pass(Setup {
        description: Description::Object(pass.clone()),
        attachments,
        clear_values,
        area: area_of(info.render_area, info.next())?,
        layers: framebuffer.layers,
        flags: vk::RenderingFlags::empty(),
    })
}

pub(crate) fn next_subpass2(
    commands: &CommandBuffer,
    _: Unused<*const vk::SubpassBeginInfo>,
    _: Unused<*const vk::SubpassEndInfo>,
) -> Result {
    next_subpass(commands, Unused::default())
}

pub(crate) fn next_subpass(commands: &CommandBuffer, _: Unused<vk::SubpassContents>) -> Result {
    commands.edit_pass(|pass| match pass {
        Some(pass) => pass.next_subpass(commands),
        None => no_pass(),
    })
}

/// Ends a pass of either kind.
pub(crate) fn end(commands: &CommandBuffer) -> Result {
    commands.edit_pass(|pass| pass.take().map_or_else(no_pass, |pass| pass.end(commands)))
}

/// The forms of the command that take a structure, which holds nothing for Hornito.
pub(crate) fn end2<Info>(commands: &CommandBuffer, _: Unused<Info>) -> Result {
    end(commands)
}

pub(crate) fn clear_attachments(
    commands: &CommandBuffer,
    _: Count,
    attachments: &[Valid<vk::ClearAttachment>],
    _: Count,
    rectangles: &[Valid<vk::ClearRect>],
) -> Result {
    let attachments = collect(attachments.iter().map(|it| Ok(**it)))?;
    let rectangles = collect(rectangles.iter().map(|it| Ok(**it)))?;
    clear(
        commands,
        &Arc::new(Clears {
            attachments,
            rectangles,
        }),
    )
}

fn clear(commands: &CommandBuffer, clears: &Arc<Clears>) -> Result {
    commands.edit_pass(|pass| match pass {
        Some(pass) => pass.clear(commands, clears),
        None if commands.is_secondary() => defer_clear(commands, clears.clone()),
        None => no_pass(),
    })
}

/// The clears take the secondary buffer's own condition along, if it has one.
fn defer_clear(commands: &CommandBuffer, clears: Arc<Clears>) -> Result {
    let mut condition = None;
    commands.edit(|state| {
        condition.clone_from(&state.condition);
        Ok(())
    })?;
    commands.defer(move |outer| match condition.clone() {
        Some(Condition { predicate, flags }) => {
            condition::record_begin(outer, predicate, flags)?;
            clear(outer, &clears)?;
            condition::end(outer)
        }
        None => clear(outer, &clears),
    })
}

/// In a multiview pass a query takes a slot for each view. The slot `query` gets the whole result,
/// and this makes the others available as zeros.
pub(super) fn end_other_views(
    commands: &CommandBuffer,
    pool: &Shared<QueryPool>,
    query: u32,
) -> Result {
    commands.edit_pass(|pass| match pass {
        Some(pass) if pass.view_count() > 1 => {
            let others = pool.range(query.saturating_add(1), pass.view_count() - 1)?;
            let pool = pool.clone();
            commands.record(move |context| pool.store(context, others.clone(), 0))
        }
        None if commands.is_secondary() => {
            let pool = pool.clone();
            commands.defer(move |primary| end_other_views(primary, &pool, query))
        }
        _ => Ok(()),
    })
}
