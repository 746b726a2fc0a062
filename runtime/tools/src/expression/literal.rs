//! Numbers and the names of types, as GLSL, HLSL and WGSL write them.

use hornito_spirv::scalar::ScalarType::{Bool, Float, Signed, Unsigned};
use hornito_spirv::scalar::{Scalar, ScalarType};

use super::Result;

#[derive(Clone, Copy, Debug)]
pub(super) struct Literal {
    pub scalar: Scalar,
    /// It has no suffix. It then has 64 bits by itself, and takes the type of what it meets.
    pub is_abstract: bool,
}

/// A scalar type's names, and the prefix of its vectors in GLSL.
const TYPES: &[(ScalarType, &[&str], &str)] = &[
    (Bool, &["bool"], "b"),
    (Signed(1), &["int8_t"], "i8"),
    (Signed(2), &["int16_t"], "i16"),
    (Signed(4), &["int", "i32", "int32_t"], "i"),
    (Signed(8), &["int64_t", "i64"], "i64"),
    (Unsigned(1), &["uint8_t"], "u8"),
    (Unsigned(2), &["uint16_t"], "u16"),
    (Unsigned(4), &["uint", "u32", "uint32_t"], "u"),
    (Unsigned(8), &["uint64_t", "u64"], "u64"),
    (Float(2), &["half", "f16", "float16_t"], "f16"),
    (Float(4), &["float", "f32", "float32_t"], ""),
    (Float(8), &["double", "f64", "float64_t"], "d"),
];

/// The scalar type and the number of components of `uint`, `uvec3`, `uint3`, `vec3u` and the like.
pub(super) fn type_named(name: &str) -> Option<(ScalarType, usize)> {
    let scalar = |name: &str| {
        let row = TYPES.iter().find(|(_, names, _)| names.contains(&name));
        row.map(|&(ty, ..)| ty)
    };
    let vector = |length: usize| {
        let (before, after) = name.rsplit_once(&length.to_string())?;
        let ty = match (before.strip_suffix("vec"), after) {
            (Some(prefix), "") => TYPES.iter().find(|row| row.2 == prefix)?.0,
            (Some(""), "i" | "u" | "f" | "h") => type_of_suffix(after, false)?,
            (None, "") => scalar(before)?,
            _ => return None,
        };
        Some((ty, length))
    };
    let whole = scalar(name).map(|ty| (ty, 1));
    whole.or_else(|| (2..=4).find_map(vector))
}

/// The suffix is in lower case.
fn type_of_suffix(suffix: &str, is_float: bool) -> Option<ScalarType> {
    Some(match (suffix, is_float) {
        ("f", _) => Float(4),
        ("h" | "hf", _) => Float(2),
        ("lf", _) | ("l", true) => Float(8),
        ("i", false) => Signed(4),
        ("u", false) => Unsigned(4),
        ("s", false) => Signed(2),
        ("us", false) => Unsigned(2),
        ("l" | "ll" | "li", false) => Signed(8),
        ("ul" | "ull" | "lu" | "llu", false) => Unsigned(8),
        _ => return None,
    })
}

/// Takes a number off the front of `text`, if one starts there.
pub(super) fn take(text: &mut &str) -> Option<Result<Literal>> {
    let digits = text.strip_prefix('.').unwrap_or(text);
    digits.chars().next().filter(char::is_ascii_digit)?;
    let is_hexadecimal = text.starts_with("0x") || text.starts_with("0X");
    let exponent = if is_hexadecimal {
        ['p', 'P']
    } else {
        ['e', 'E']
    };
    let is_end = |&(at, letter): &(usize, char)| match letter {
        '.' => text[at..].starts_with(".."),
        '+' | '-' => !text[..at].ends_with(exponent),
        _ => !letter.is_alphanumeric() && letter != '_',
    };
    let end = text.char_indices().find(is_end);
    let word;
    (word, *text) = text.split_at(end.map_or(text.len(), |(at, _)| at));
    Some(read(&word.to_lowercase()).map_err(|fault| match fault {
        Fault::Malformed => format!("`{word}` is not a number."),
        Fault::TooLarge => format!("`{word}` is too large for its type."),
    }))
}

enum Fault {
    Malformed,
    TooLarge,
}

/// `word` is in lower case.
fn read(word: &str) -> std::result::Result<Literal, Fault> {
    let (radix, rest) = word.strip_prefix("0x").map_or((10, word), |it| (16, it));
    let split = |text, is_part: &dyn Fn(char) -> bool| {
        str::split_at(
            text,
            str::find(text, |it| !is_part(it)).unwrap_or(str::len(text)),
        )
    };
    let (digits, rest) = split(rest, &|it| it.is_digit(radix) || it == '.');
    let (exponent, suffix) = match rest.strip_prefix(if radix == 16 { 'p' } else { 'e' }) {
        Some(rest) => {
            let (exponent, suffix) = split(rest, &|it| it.is_ascii_digit() || "+-".contains(it));
            let exponent: i32 = exponent.parse().map_err(|_| Fault::Malformed)?;
            (Some(exponent), suffix)
        }
        None => (None, rest),
    };
    let is_float = exponent.is_some() || digits.contains('.');
    let ty = match suffix {
        "" => is_float.then_some(Float(8)),
        _ => Some(type_of_suffix(suffix, is_float).ok_or(Fault::Malformed)?),
    };
    let scalar = match ty {
        Some(ty @ Float(_)) => float(ty, radix, digits, exponent.unwrap_or(0))?,
        _ => integer(ty, radix, digits)?,
    };
    Ok(Literal {
        scalar,
        is_abstract: suffix.is_empty(),
    })
}

fn integer(ty: Option<ScalarType>, radix: u32, digits: &str) -> std::result::Result<Scalar, Fault> {
    let is_octal = radix == 10 && digits.starts_with('0');
    let value = u64::from_str_radix(digits, if is_octal { 8 } else { radix });
    let value = value.map_err(|error| match error.kind() {
        std::num::IntErrorKind::PosOverflow => Fault::TooLarge,
        _ => Fault::Malformed,
    })?;
    let widest = i64::try_from(value).map_or(Unsigned(8), |_| Signed(8));
    let ty = ty.unwrap_or(widest);
    (ty.cut(value) == value)
        .then(|| Scalar::new(ty, value))
        .ok_or(Fault::TooLarge)
}

fn float(
    ty: ScalarType,
    radix: u32,
    digits: &str,
    exponent: i32,
) -> std::result::Result<Scalar, Fault> {
    let value = if radix == 16 {
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let all = u128::from_str_radix(&format!("{whole}{fraction}"), 16);
        let exponent = exponent.saturating_sub(4 * fraction.len() as i32);
        // In two steps, since the power alone may lie outside the range of a double.
        let scale = |exponent| 2f64.powi(exponent);
        all.map_err(|_| Fault::Malformed)? as f64
            * scale(exponent / 2)
            * scale(exponent - exponent / 2)
    } else {
        let text = format!("{digits}e{exponent}");
        text.parse().map_err(|_| Fault::Malformed)?
    };
    let bits = ty.round(value);
    ty.float(bits)
        .is_finite()
        .then(|| Scalar::new(ty, bits))
        .ok_or(Fault::TooLarge)
}
