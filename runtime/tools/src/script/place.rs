//! How a script says which descriptor it means.

use std::fmt;

use hornito_base::heap::{self, Heap, HeapPart};
use hornito_base::{Binding, BindingKind};

use super::Result;
use super::words::{Table, Words, keyword};

const HEAP_PARTS: &Table<HeapPart> = &[
    ("RESOURCE_HEAP", HeapPart::Descriptors(Heap::Resource)),
    ("SAMPLER_HEAP", HeapPart::Descriptors(Heap::Sampler)),
    ("RESOURCE_HEAP_DATA", HeapPart::Data(Heap::Resource)),
    ("SAMPLER_HEAP_DATA", HeapPart::Data(Heap::Sampler)),
];

const KINDS: &Table<BindingKind> = &[
    ("UNIFORM_BUFFER", BindingKind::UniformBuffer),
    ("STORAGE_BUFFER", BindingKind::StorageBuffer),
    ("SAMPLER", BindingKind::Sampler),
    ("SAMPLED_IMAGE", BindingKind::SampledImage),
    ("COMBINED_IMAGE_SAMPLER", BindingKind::CombinedImageSampler),
    ("STORAGE_IMAGE", BindingKind::StorageImage),
    ("UNIFORM_TEXEL_BUFFER", BindingKind::UniformTexelBuffer),
    ("STORAGE_TEXEL_BUFFER", BindingKind::StorageTexelBuffer),
    ("ACCELERATION_STRUCTURE", BindingKind::AccelerationStructure),
];

/// What tells apart variables that have one set and binding.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Variety {
    kind: BindingKind,
    is_read_only: bool,
}

/// One element of a binding.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Place {
    pub set: u32,
    pub binding: u32,
    pub element: u32,
    /// The variables that it is for, unless it is for all with its set and binding.
    pub only: Option<Variety>,
}

impl Place {
    /// The place that is for no other variety of variable than that of `binding`.
    pub fn only_of(binding: &Binding, element: u32) -> Self {
        Self {
            set: binding.set,
            binding: binding.binding,
            element,
            only: Some(Variety {
                kind: binding.kind,
                is_read_only: binding.is_read_only,
            }),
        }
    }

    /// The same place, for all variables.
    pub fn common(self) -> Self {
        Self { only: None, ..self }
    }

    pub fn is_of(self, binding: &Binding) -> bool {
        let own = Self::only_of(binding, self.element);
        self == own || self == own.common()
    }

    pub fn read(words: &mut Words<'_>) -> Result<Self> {
        let only = match words.option(&["FOR"]) {
            Some(_) => Some(Variety {
                is_read_only: words.option(&["READ_ONLY"]).is_some(),
                kind: words.choice(KINDS)?,
            }),
            None => None,
        };
        let mut ahead = *words;
        let [set, binding] = match ahead.choice(HEAP_PARTS) {
            Ok(part) => {
                *words = ahead;
                [heap::SET, part.number()]
            }
            Err(_) => words.numbers(["the set's number", "the binding's number"])?,
        };
        let element = words.number("the array element")?;
        Ok(Self {
            set,
            binding,
            element,
            only,
        })
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            set,
            binding,
            element,
            only,
        } = *self;
        if let Some(Variety { kind, is_read_only }) = only {
            let access = if is_read_only { " READ_ONLY" } else { "" };
            write!(out, "FOR{access} {} ", keyword(KINDS, kind))?;
        }
        match HeapPart::at(set, binding) {
            Some(part) => write!(out, "{} {element}", keyword(HEAP_PARTS, part)),
            None => write!(out, "{set} {binding} {element}"),
        }
    }
}
