//! Numbers as C's `printf` shows them.

use std::fmt::Write;

use half::f16;

/// The largest width or precision.
const WIDEST: usize = 256;

/// A scalar of an argument, as its bits and their number.
pub type Component = (u64, u32);

/// C's `printf`. The types of the arguments decide their widths and components, so `l` and `v4` are
/// passed over.
pub fn format(template: &str, mut arguments: impl Iterator<Item = Vec<Component>>) -> String {
    let mut text = String::new();
    let mut rest = template;
    while let Some((before, after)) = rest.split_once('%') {
        text += before;
        let length = after
            .find(|it: char| !"-+ #.0123456789vlh".contains(it))
            .unwrap_or(after.len());
        let (options, tail) = after.split_at(length);
        let conversion = tail
            .chars()
            .next()
            .filter(|it| "diouxXpaAeEfFgG".contains(*it));
        let scalars = conversion.and_then(|_| arguments.next());
        let Some((conversion, scalars)) = conversion.zip(scalars) else {
            text.push('%');
            rest = after.strip_prefix('%').unwrap_or(after);
            continue;
        };
        let options = options.split(['v', 'l', 'h']).next().unwrap_or_default();
        let parts: Vec<_> = scalars
            .into_iter()
            .map(|scalar| convert(options, conversion, scalar))
            .collect();
        text += &parts.join(", ");
        // The validation layer also takes `%ul`.
        rest = tail[1..]
            .strip_prefix('l')
            .filter(|_| conversion == 'u')
            .unwrap_or(&tail[1..]);
    }
    text + rest
}

/// Shows one scalar. `options` holds the flags, the width and the precision.
fn convert(options: &str, conversion: char, (raw, bits): Component) -> String {
    let (flags, sizes) = options.split_at(
        options
            .find(|it| !"-+ #0".contains(it))
            .unwrap_or(options.len()),
    );
    let number = |text: &str| text.parse().unwrap_or(0).min(WIDEST);
    let (width, precision) = sizes
        .split_once('.')
        .map_or((number(sizes), None), |(width, precision)| {
            (number(width), Some(number(precision)))
        });
    let signed = (raw << (64 - bits)) as i64 >> (64 - bits);
    let digits = precision.unwrap_or(1);
    let float = match bits {
        16 => f16::from_bits(raw as u16).to_f64(),
        64 => f64::from_bits(raw),
        _ => f32::from_bits(raw as u32).into(),
    };
    let sign = |is_negative| {
        if is_negative {
            "-"
        } else {
            ["+", " "]
                .into_iter()
                .find(|it| flags.contains(it))
                .unwrap_or("")
        }
    };
    let (prefix, mut body) = match conversion.to_ascii_lowercase() {
        'd' | 'i' => (
            sign(signed < 0),
            format!("{:0digits$}", signed.unsigned_abs()),
        ),
        'u' => ("", format!("{raw:0digits$}")),
        'o' => (
            if flags.contains('#') { "0" } else { "" },
            format!("{raw:0digits$o}"),
        ),
        'x' | 'p' => (
            if flags.contains('#') || conversion == 'p' {
                "0x"
            } else {
                ""
            },
            format!("{raw:0digits$x}"),
        ),
        style => (
            sign(float.is_sign_negative() && !float.is_nan()),
            magnitude(style, float.abs(), precision.unwrap_or(6)),
        ),
    };
    if flags.contains('0') && !flags.contains('-') {
        body = format!("{body:0>0$}", width.saturating_sub(prefix.len()));
    }
    let text = if flags.contains('-') {
        format!("{:<width$}", prefix.to_owned() + &body)
    } else {
        format!("{:>width$}", prefix.to_owned() + &body)
    };
    if conversion.is_ascii_uppercase() {
        text.to_uppercase()
    } else {
        text
    }
}

/// `%g`, with the sign that glibc gives a NaN.
pub fn general(value: f64) -> String {
    format!(
        "{}{}",
        if value.is_sign_negative() { "-" } else { "" },
        magnitude('g', value.abs(), 6)
    )
}

/// Shows a float without a sign, in the style of `%f`, `%a`, `%e` or `%g`.
fn magnitude(style: char, value: f64, precision: usize) -> String {
    let trimmed = |text: String| {
        if text.contains('.') {
            text.trim_end_matches('0').trim_end_matches('.').into()
        } else {
            text
        }
    };
    let scientific = |digits: usize| {
        let text = format!("{value:.digits$e}");
        let (mantissa, exponent) = text.split_once('e').unwrap_or_default();
        (mantissa.to_owned(), exponent.parse::<i32>().unwrap_or(0))
    };
    let (mut text, exponent) = match style {
        _ if !value.is_finite() => return value.to_string().to_lowercase(),
        'f' => return format!("{value:.precision$}"),
        'a' => {
            let biased = value.to_bits() >> 52;
            let fraction = value.to_bits() & ((1 << 52) - 1);
            let exponent = if value == 0.0 {
                0
            } else {
                biased.max(1) as i64 - 1023
            };
            return format!(
                "0x{}p{exponent:+}",
                trimmed(format!("{}.{fraction:013x}", biased.min(1)))
            );
        }
        'e' => scientific(precision),
        _ => {
            let digits = precision.max(1) as i32;
            let (mantissa, exponent) = scientific(precision.max(1) - 1);
            if (-4..digits).contains(&exponent) {
                return trimmed(format!("{value:.0$}", (digits - 1 - exponent) as usize));
            }
            (trimmed(mantissa), exponent)
        }
    };
    _ = write!(text, "e{exponent:+03}");
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_are_shown_as_printf_shows_them() {
        let values = [
            0.0,
            -0.0,
            100.0,
            100000.0,
            999999.5,
            1234567.0,
            0.0001,
            0.00001234,
            1.0 / 3.0,
            1e100,
            -2.5,
        ];
        let expected = "0 -0 100 100000 1e+06 1.23457e+06 0.0001 1.234e-05 0.333333 1e+100 -2.5";
        assert_eq!(values.map(general).join(" "), expected);
        assert_eq!(
            [f64::NAN, -f64::NAN, f64::NEG_INFINITY].map(general),
            ["nan", "-nan", "-inf"]
        );
    }

    #[test]
    fn conversions_follow_c() {
        let float = |value: f32| vec![(value.to_bits().into(), 32)];
        for (template, argument, expected) in [
            ("%d%%", vec![(0xffff_fffe, 32)], "-2%"),
            ("%+04i", vec![(7, 16)], "+007"),
            ("%#06x|", vec![(0xab, 32)], "0x00ab|"),
            ("%-4u|", vec![(12, 32)], "12  |"),
            ("%lu", vec![(1 << 40, 64)], "1099511627776"),
            ("%v2u", vec![(1, 32), (2, 32)], "1, 2"),
            ("%7.2f", float(-1.5), "  -1.50"),
            ("%f", vec![(0x3c00, 16)], "1.000000"),
            ("%.1E", float(1300.0), "1.3E+03"),
            ("%g", float(0.25), "0.25"),
            ("%g", float(2e6), "2e+06"),
            ("%a", float(3.0), "0x1.8p+1"),
            ("%f %d %s", float(f32::NAN), "nan %d %s"),
        ] {
            assert_eq!(format(template, [argument].into_iter()), expected);
        }
    }
}
