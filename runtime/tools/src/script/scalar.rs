//! What a script calls the types of its values.

use hornito_base::encoding::Encoding;
use hornito_spirv::scalar::ScalarType;

use super::words::Table;

pub(super) const SCALARS: &Table<ScalarType> = &[
    ("BOOL", ScalarType::Bool),
    ("INT8", ScalarType::Signed(1)),
    ("INT16", ScalarType::Signed(2)),
    ("INT32", ScalarType::Signed(4)),
    ("INT64", ScalarType::Signed(8)),
    ("UINT8", ScalarType::Unsigned(1)),
    ("UINT16", ScalarType::Unsigned(2)),
    ("UINT32", ScalarType::Unsigned(4)),
    ("UINT64", ScalarType::Unsigned(8)),
    ("HALF", ScalarType::Float(2)),
    ("FLOAT", ScalarType::Float(4)),
    ("DOUBLE", ScalarType::Float(8)),
    ("BFLOAT16", ScalarType::Encoded(Encoding::BFloat16)),
    ("FLOAT8E4M3", ScalarType::Encoded(Encoding::E4M3)),
    ("FLOAT8E5M2", ScalarType::Encoded(Encoding::E5M2)),
];

/// The types that memory can hold.
pub(super) const NUMBERS: &Table<ScalarType> = SCALARS.split_at(1).1;
