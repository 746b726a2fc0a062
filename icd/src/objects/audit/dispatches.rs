//! Each dispatch, on its queue's thread: its workgroups, and the formats of its images.

use ash::vk::FormatFeatureFlags2 as Features;
use hornito_runtime::check::{Finding, Kind};
use hornito_runtime::image::{Filter, Reduction, Sampler};
use hornito_runtime::needs::{Grid, TexelAccess, TexelUse};
use hornito_runtime::{BindingKind, Descriptor, Resources};
use hornito_tools::policy;

use super::images::format_lacks;
use super::{Audit, report};
use crate::abi::Shared;
use crate::host::messengers::Messengers;
use crate::objects::context::Context;
use crate::objects::pipeline::Pipeline;

/// Reports an indirect dispatch that is past the limit, if that is looked for, and gives whether it
/// did. Such a count is often garbage that would run for hours, so the dispatch is then skipped.
pub(crate) fn skips_indirect(context: &Context, command: &str, count: [u32; 3]) -> bool {
    // No call of the app holds the count, so this is an undefined operation as much as a limit.
    let kinds = [Kind::Limit, Kind::UndefinedOperation];
    let Some(kind) = kinds.into_iter().find(|&kind| policy::is_on(kind)) else {
        return false;
    };
    let limit = context.description.limits().max_compute_work_group_count;
    let base = [0; 3];
    let Some(message) = (Grid { base, count }).fault(limit) else {
        return false;
    };
    let finding = Finding::of_command(kind, command, "skipped", message);
    policy::report(&context.messengers, &finding);
    true
}

/// The descriptor of a binding, with the kind that the shader takes it for.
struct Bound {
    kind: BindingKind,
    descriptor: Descriptor,
}

/// Heaps may give variables of other `kinds` at the same `place` other descriptors.
fn bound(
    pipeline: &Pipeline,
    resources: &dyn Resources,
    place: [u32; 2],
    kinds: &[BindingKind],
) -> Option<Bound> {
    let mut bindings = pipeline.shader().bindings().iter().enumerate();
    let (index, binding) =
        bindings.find(|(_, it)| [it.set, it.binding] == place && kinds.contains(&it.kind))?;
    Some(Bound {
        kind: binding.kind,
        descriptor: resources.descriptor(index, 0),
    })
}

/// A use of an image, and the feature that its format must have for that.
struct FormatNeed {
    what: &'static str,
    feature: Features,
}

fn need_of_sampler(sampler: &Sampler) -> Option<FormatNeed> {
    let filters = [
        sampler.mag_filter,
        sampler.min_filter,
        sampler.mipmap_filter,
    ];
    let feature = match sampler.reduction {
        Reduction::WeightedAverage => Features::SAMPLED_IMAGE_FILTER_LINEAR,
        _ => Features::SAMPLED_IMAGE_FILTER_MINMAX,
    };
    let what = "a sample with a linear filter";
    filters
        .contains(&Filter::Linear)
        .then_some(FormatNeed { what, feature })
}

impl Audit {
    /// `resources` are those that are bound for `pipeline`.
    pub(crate) fn dispatch(
        &self,
        messengers: &Messengers,
        pipeline: &Shared<Pipeline>,
        resources: &dyn Resources,
        grid: Grid,
    ) {
        let limit = self.description.limits().max_compute_work_group_count;
        let too_many = grid.fault(limit).map(|message| Finding {
            module: Some(pipeline.shader().module().fingerprint()),
            ..Finding::of_command(Kind::Limit, "vkCmdDispatch", "asked for here", message)
        });
        let texel_uses = pipeline.notes.texel_uses.iter();
        let formats = texel_uses.filter_map(|it| self.texel_use(pipeline, resources, it));
        let mut findings = std::mem::take(&mut *pipeline.notes.held.lock());
        findings.extend(too_many.into_iter().chain(formats));
        if findings.is_empty() {
            return;
        }
        let name = pipeline.debug_name();
        if policy::is_chosen(pipeline.shader(), name.as_deref()) {
            for mut finding in findings {
                finding.pipeline = name.as_deref().map(Into::into);
                report(messengers, &finding);
            }
        }
    }

    fn texel_use(
        &self,
        pipeline: &Pipeline,
        resources: &dyn Resources,
        used: &TexelUse,
    ) -> Option<Finding> {
        use BindingKind::{CombinedImageSampler, SampledImage, StorageImage, StorageTexelBuffer};
        let kinds = match used.access {
            TexelAccess::Sample(_) => [SampledImage, CombinedImageSampler],
            _ => [StorageImage, StorageTexelBuffer],
        };
        let samplers = [BindingKind::Sampler, CombinedImageSampler];
        let Bound { kind, descriptor } = bound(pipeline, resources, used.binding, &kinds)?;
        let (Descriptor::Image(view) | Descriptor::CombinedImageSampler(view, _)) = descriptor
        else {
            return None;
        };
        let is_buffer = kind == BindingKind::StorageTexelBuffer;
        let enabled = &self.enabled.features;
        let need = |what, feature| FormatNeed { what, feature };
        let FormatNeed { what, feature } = match used.access {
            TexelAccess::Atomic if is_buffer => {
                need("an atomic", Features::STORAGE_TEXEL_BUFFER_ATOMIC)
            }
            TexelAccess::Atomic => need("an atomic", Features::STORAGE_IMAGE_ATOMIC),
            // Before formats had features for these, one feature stood for them all.
            TexelAccess::ReadWithoutFormat if enabled.shader_storage_image_read_without_format => {
                return None;
            }
            TexelAccess::WriteWithoutFormat
                if enabled.shader_storage_image_write_without_format =>
            {
                return None;
            }
            TexelAccess::ReadWithoutFormat => need(
                "a read that names no format",
                Features::STORAGE_READ_WITHOUT_FORMAT,
            ),
            TexelAccess::WriteWithoutFormat => need(
                "a write that names no format",
                Features::STORAGE_WRITE_WITHOUT_FORMAT,
            ),
            TexelAccess::Sample(place) => {
                match bound(pipeline, resources, place, &samplers)?.descriptor {
                    Descriptor::Sampler(it) | Descriptor::CombinedImageSampler(_, it) => {
                        need_of_sampler(&it)?
                    }
                    _ => return None,
                }
            }
        };
        // A view knows how its texels are encoded, but not its format's name or its tiling. So any
        // that fits may offer the feature.
        let mut format = None;
        for support in self.description.formats.encoded_as(view.format()) {
            let offered = if is_buffer {
                support.buffer
            } else {
                support.image | support.linear
            };
            if offered.contains(feature) {
                return None;
            }
            format.get_or_insert(support.number);
        }
        let message = format_lacks(what, format?, feature);
        Some(used.finding(pipeline.shader().module(), message))
    }
}
