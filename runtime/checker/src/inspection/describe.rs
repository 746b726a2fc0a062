//! Turns hits into findings, in the terms of the shader's source.

use hornito_base::heap::{self, HeapPart};
use hornito_base::options::Kind;
use hornito_ir::{Touch, descriptor_of};
use hornito_memory::DescriptorFault;

use super::hit::{Defect, Hit, HitKey, StrayTexel};
use super::race::Race;
use super::undefined::undefined_use;
use crate::finding::{Finding, Memory, Site};
use crate::scene::{AccessedBytes, Scene, Subject};

/// The words of a finding.
pub(super) struct Wording {
    pub message: String,
    /// What happened where the defect showed.
    pub action: String,
    /// The other party, or the origin.
    pub second_site: Option<Site>,
}

impl Wording {
    pub fn new(message: impl Into<String>, action: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            action: action.into(),
            second_site: None,
        }
    }

    pub fn with_second_site(self, second_site: Option<Site>) -> Self {
        Self {
            second_site,
            ..self
        }
    }
}

pub(crate) fn describe(scene: &Scene, key: HitKey, hit: &Hit) -> Finding {
    let subject = subject(scene, key, &hit.defect);
    let wording = wording(scene, key, hit, &subject);
    let mut sites = vec![scene.site(key.site, hit.who, wording.action)];
    sites.extend(wording.second_site);
    let loop_sites = match hit.defect {
        // The loop that happened to be running may be one that ends.
        Defect::Timeout => scene.loops_around(key.site),
        Defect::Waiting(waiting) => waiting.loop_sites(scene).collect(),
        _ => Vec::new(),
    };
    for further in loop_sites {
        let is_listed = further.location.is_some()
            && sites.iter().any(|site| site.location == further.location);
        if !is_listed {
            sites.push(further);
        }
    }
    Finding {
        memory: subject.memory,
        same_value: key.same_value,
        count: hit.count,
        module: Some(scene.module.fingerprint()),
        ..Finding::new(key.kind, wording.message, sites)
    }
}

/// The memory that a defect is about, if any.
fn subject(scene: &Scene, key: HitKey, defect: &Defect) -> Subject {
    let accessed = |touch: Touch, offset: i64| {
        let bytes = AccessedBytes {
            offset,
            size: touch.size,
        };
        scene.subject(key.site, touch.writes, (!touch.is_texel).then_some(bytes))
    };
    match *defect {
        Defect::Buffer {
            touch,
            offset,
            size,
        } => accessed(touch, unwrapped(offset, size)),
        Defect::Address { touch, offset, .. }
        | Defect::Race(Race { touch, offset, .. })
        | Defect::EarlyAtomic { touch, offset, .. } => accessed(touch, offset.into()),
        Defect::Rule(..) | Defect::Texel(_) => scene.subject(key.site, true, None),
        Defect::Use(_) if key.kind == Kind::Uninitialized => {
            let read = key.other_site.map(|read| scene.subject(read, false, None));
            read.unwrap_or_default()
        }
        Defect::NonFinite(_) => {
            let store = key.other_site.map(|store| scene.subject(store, true, None));
            store.unwrap_or_default()
        }
        Defect::Waiting(waiting) => {
            let bytes = waiting.write.map(|write| AccessedBytes {
                offset: write.offset.into(),
                size: 4,
            });
            scene.subject(key.site, false, bytes)
        }
        Defect::Descriptor { key, .. } | Defect::DescriptorRace { key } => {
            let (position, element) = descriptor_of(key).unwrap_or_default();
            let binding = &scene.bindings[position];
            let part = binding.heap_part();
            let phrase = match part {
                None => format!("descriptor {element} of `{}`", binding.name),
                Some(HeapPart::Data(heap)) => heap.to_string(),
                Some(HeapPart::Descriptors(heap)) if element == heap::DESCRIPTORS => {
                    format!("a descriptor of {heap}")
                }
                Some(HeapPart::Descriptors(heap)) => {
                    let offset = element * heap::DESCRIPTOR_BYTES;
                    format!("the descriptor at offset {offset} of {heap}")
                }
            };
            Subject {
                phrase,
                memory: Memory {
                    variable: Some(binding.name.clone()),
                    binding: part.is_none().then_some([binding.set, binding.binding]),
                    bytes: None,
                },
            }
        }
        _ => Subject::default(),
    }
}

fn wording(
    scene: &Scene,
    key: HitKey,
    hit: &Hit,
    Subject {
        phrase: subject,
        memory,
    }: &Subject,
) -> Wording {
    let other_site = |who, action| {
        key.other_site
            .map(|site| scene.site(site, Some(who), action))
    };
    match hit.defect {
        Defect::Rule(rule, ref operands) => {
            let variable = memory.variable.as_ref().map(|_| subject.as_str());
            let (action, message) = rule.describe(variable, operands);
            Wording::new(message, action)
        }
        Defect::Buffer { touch, size, .. } => {
            let message = format!("{subject} is outside the descriptor's {size} bytes");
            Wording::new(message, action(touch))
        }
        Defect::Address {
            touch, slot, size, ..
        } => {
            let problem = address_problem(slot, size);
            let message = format!("the device address of {subject} {problem}");
            Wording::new(message, action(touch))
        }
        Defect::Texel(texel) => Wording::new(stray_texel(texel, subject), verb(texel.writes)),
        Defect::Descriptor { key, ref fault } => {
            let problem = descriptor_problem(scene, key, fault);
            Wording::new(format!("{subject} {problem}"), "used")
        }
        Defect::DescriptorRace { .. } => {
            let message = format!("{subject} is read from bytes that the same dispatch writes");
            let write = key
                .other_site
                .map(|site| scene.site(site, None, "written".into()));
            Wording::new(message, "used").with_second_site(write)
        }
        Defect::Race(race) => {
            let is_near = hit
                .who
                .is_some_and(|who| who.workgroup == race.other.workgroup);
            Wording::new(race.message(subject, is_near), action(race.touch))
                .with_second_site(other_site(race.other, action(race.earlier)))
        }
        Defect::EarlyAtomic { touch, writer, .. } => {
            let message = format!(
                "{subject} may still be unwritten: nothing orders this atomic after its first write"
            );
            Wording::new(message, action(touch))
                .with_second_site(other_site(writer, "first written".into()))
        }
        Defect::Unchecked(ref message) => Wording::new(message, "not fully checked"),
        Defect::Structure(ref message) => Wording::new(message, "used"),
        Defect::Use(sink) => undefined_use(scene, sink, key.other_site, subject),
        Defect::Divergence { arrived, absent } => {
            let all: u32 = scene.workgroup_size.iter().product();
            let message = format!(
                "only {arrived} of a workgroup's {all} invocations reach this barrier together"
            );
            let missed = scene.site(key.site, Some(absent), "not reached".into());
            Wording::new(message, "reached").with_second_site(Some(missed))
        }
        Defect::NonFinite(ref value) => value.wording(scene, key, subject),
        Defect::Waiting(waiting) => waiting.wording(scene, hit.who, subject),
        Defect::Timeout => {
            let message = "the dispatch ran past its time limit, and the device is lost";
            match scene.instruction(key.site) {
                Some(_) => Wording::new(message, "this loop was still being run"),
                None => Wording::new(message, "workgroups were still to start"),
            }
        }
    }
}

fn verb(writes: bool) -> &'static str {
    if writes { "written" } else { "read" }
}

fn action(touch: Touch) -> String {
    match touch.atomic {
        Some(_) => format!("{} atomically", verb(touch.writes)),
        None => verb(touch.writes).into(),
    }
}

fn address_problem(slot: u32, allocation_size: Option<u32>) -> String {
    match allocation_size {
        _ if slot == 0 => "is null, or close to it".into(),
        None => "is in no allocation: it has been freed, or never was one".into(),
        Some(size) => format!("is outside the live buffers of its allocation of {size} bytes"),
    }
}

fn descriptor_problem(scene: &Scene, key: u32, fault: &DescriptorFault) -> String {
    match fault {
        DescriptorFault::OutOfRange(count) => format!("is beyond the binding's count of {count}"),
        DescriptorFault::Unwritten => "was never written, or its set is not bound".into(),
        DescriptorFault::Garbage => "has bytes that this device never gave as a descriptor".into(),
        DescriptorFault::Misplaced => {
            "is misaligned, or lies outside the bound heap or any live buffer".into()
        }
        DescriptorFault::Unpushed => "is mapped through push data that was not pushed".into(),
        DescriptorFault::Invalidated => {
            "is no longer bound: commands for heaps and for sets invalidate each other's state"
                .into()
        }
        DescriptorFault::Destroyed => "refers to something that has been destroyed or freed".into(),
        DescriptorFault::WrongType => {
            let (position, _) = descriptor_of(key).unwrap_or_default();
            format!("is not a {:?}", scene.bindings[position].kind)
        }
    }
}

fn stray_texel(texel: StrayTexel, image: &str) -> String {
    let [x, y, z] = texel.coordinates.map(|coordinate| coordinate as i32);
    let [width, height, slices] = texel.extent;
    let mut parts = String::new();
    for (part, number) in [("level", texel.level), ("sample", texel.sample)] {
        if number != 0 {
            parts += &format!(", {part} {},", number as i32);
        }
    }
    format!("texel ({x},{y},{z}){parts} is outside {image} of {width}x{height}x{slices}")
}

/// Offsets wrap around. One that strays from `size` bytes lies before them if that is nearer than
/// after them.
fn unwrapped(offset: u32, size: u32) -> i64 {
    let after = i64::from(offset);
    let before = after - (1 << 32);
    if -before < after - i64::from(size) {
        before
    } else {
        after
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_offset_is_negative_only_if_it_is_nearer_the_start_of_its_buffer_than_the_end() {
        assert_eq!(
            [64, -4, -100_000].map(|offset: i32| unwrapped(offset as u32, 64)),
            [64, -4, -100_000]
        );
        assert_eq!(
            [3 << 30, u32::MAX].map(|offset| unwrapped(offset, 3 << 30)),
            [3 << 30, -1]
        );
    }
}
