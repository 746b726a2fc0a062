//! A mapping as words, for the binary of a shader object.

use hornito_registry::vk::{
    DescriptorMappingSourceEXT as Source, SpirvResourceTypeFlagsEXT as Resource,
};
use hornito_runtime::image::{AddressMode, Border, Compare, Filter, Reduction, Sampler};

use super::mapping::{Formula, Mapping};

/// The words that are left to read.
type Words<'a> = dyn Iterator<Item = u32> + 'a;

/// A value that can be written as words, and read back.
trait Field: Sized {
    fn write(&self, words: &mut Vec<u32>);

    fn read(words: &mut Words<'_>) -> Option<Self>;
}

/// Implements [`Field`] for a type that is one word.
macro_rules! word {
    ($type:ty, $to_word:expr, $from_word:expr) => {
        impl Field for $type {
            fn write(&self, words: &mut Vec<u32>) {
                words.push($to_word(*self));
            }

            fn read(words: &mut Words<'_>) -> Option<Self> {
                words.next().and_then($from_word)
            }
        }
    };
}

/// The same for an enumeration without fields.
macro_rules! choice {
    ($type:ident: $($variant:ident),*) => {
        word!($type, |it| it as u32, |word| {
            [$($type::$variant),*].into_iter().find(|&it| it as u32 == word)
        });
    };
}

/// The same for a struct, all of whose fields must be listed.
macro_rules! fields {
    ($type:ident: $($field:ident),*) => {
        impl Field for $type {
            fn write(&self, words: &mut Vec<u32>) {
                $(self.$field.write(words);)*
            }

            fn read(words: &mut Words<'_>) -> Option<Self> {
                Some(Self { $($field: Field::read(words)?),* })
            }
        }
    };
}

word!(u32, u32::from, Some);
word!(bool, u32::from, |word| Some(word != 0));
word!(f32, f32::to_bits, |word| Some(f32::from_bits(word)));
word!(Resource, Resource::as_raw, |word| Some(Resource::from_raw(
    word
)));
word!(Source, |it: Source| it.as_raw() as u32, |word| Some(
    Source::from_raw(word as i32)
));
choice!(Filter: Nearest, Linear);
choice!(Reduction: WeightedAverage, Min, Max);
choice!(AddressMode: Repeat, MirroredRepeat, ClampToEdge, ClampToBorder, MirrorClampToEdge);
fields!(Compare: less, equal, greater);
fields!(Formula: heap_offset, push_offset, address_offset, index_stride, array_stride);
fields!(Sampler: mag_filter, min_filter, mipmap_filter, address_modes, border, reduction, compare,
    unnormalized, lod_bias, min_lod, max_lod, max_anisotropy, has_seams);
fields!(Mapping: set, first_binding, binding_count, resources, source, formula, sampler_formula,
    packs_indices, embedded_sampler);

impl<T: Field, const N: usize> Field for [T; N] {
    fn write(&self, words: &mut Vec<u32>) {
        self.iter().for_each(|item| item.write(words));
    }

    fn read(words: &mut Words<'_>) -> Option<Self> {
        let items: Option<Vec<T>> = (0..N).map(|_| T::read(words)).collect();
        items?.try_into().ok()
    }
}

impl<T: Field> Field for Option<T> {
    fn write(&self, words: &mut Vec<u32>) {
        self.is_some().write(words);
        self.iter().for_each(|value| value.write(words));
    }

    fn read(words: &mut Words<'_>) -> Option<Self> {
        match bool::read(words)? {
            true => T::read(words).map(Some),
            false => Some(None),
        }
    }
}

impl Field for Border {
    fn write(&self, words: &mut Vec<u32>) {
        match self {
            Self::TransparentBlack => words.push(0),
            Self::OpaqueBlack => words.push(1),
            Self::OpaqueWhite => words.push(2),
            Self::Custom(color) => {
                words.push(3);
                color.write(words);
            }
        }
    }

    fn read(words: &mut Words<'_>) -> Option<Self> {
        match words.next()? {
            0 => Some(Self::TransparentBlack),
            1 => Some(Self::OpaqueBlack),
            2 => Some(Self::OpaqueWhite),
            3 => Field::read(words).map(Self::Custom),
            _ => None,
        }
    }
}

impl Mapping {
    pub(crate) fn encode_all(mappings: &[Self]) -> Vec<u8> {
        let mut words = Vec::new();
        mappings
            .iter()
            .for_each(|mapping| mapping.write(&mut words));
        words.into_iter().flat_map(u32::to_le_bytes).collect()
    }

    pub(crate) fn decode_all(bytes: &[u8]) -> Option<Vec<Self>> {
        let (words, []) = bytes.as_chunks() else {
            return None;
        };
        let mut words = words.iter().copied().map(u32::from_le_bytes);
        let mut mappings = Vec::new();
        while words.len() > 0 {
            mappings.push(Self::read(&mut words)?);
        }
        Some(mappings)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mappings_come_back_from_their_bytes_unless_those_are_cut_short() {
        let plain = Mapping {
            set: 1,
            first_binding: 2,
            binding_count: 3,
            resources: Resource::SAMPLER,
            source: Source::HEAP_WITH_PUSH_INDEX,
            formula: Formula {
                heap_offset: 4,
                push_offset: 5,
                address_offset: 6,
                index_stride: 7,
                array_stride: 8,
            },
            sampler_formula: Formula::default(),
            packs_indices: true,
            embedded_sampler: None,
        };
        let sampler = Sampler {
            min_filter: Filter::Linear,
            address_modes: [
                AddressMode::Repeat,
                AddressMode::ClampToBorder,
                AddressMode::MirrorClampToEdge,
            ],
            border: Border::Custom([1, 2, 3, 4]),
            reduction: Reduction::Max,
            max_lod: 2.5,
            ..Sampler::default()
        };
        let mappings = [
            Mapping {
                embedded_sampler: Some(sampler),
                ..plain.clone()
            },
            plain,
        ];
        let bytes = Mapping::encode_all(&mappings);
        assert_eq!(Mapping::decode_all(&bytes).unwrap(), mappings);
        assert_eq!(Mapping::decode_all(&bytes[..bytes.len() - 4]), None);
    }
}
