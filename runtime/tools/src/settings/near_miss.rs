//! Finds variables that were meant to be settings and are not, such as `HORNITO_CHECKS`.
//!
//! People also keep variables of their own, such as `HORNITO_VERSION` or `HORNITO_REPO`, so only
//! close names count.

use hornito_base::text::printable;

use super::{Environment, SESSION_VARIABLE, VARIABLES, Variable};

const PREFIX: &str = "HORNITO";

/// The command's flags that have no variable, and without which a run would lack a verdict or a
/// result.
const FLAGS: &[&str] = &[
    "allow-no-dispatch",
    "baseline",
    "fail-on-findings",
    "html",
    "profile",
    "require-dispatch",
    "sarif",
    "update-baseline",
];

/// What people add to any name, and to the name of a path.
const ENDINGS: &[&str] = &[
    "ER", "ED", "ING", "GING", "ION", "IONS", "ALL", "LEVEL", "MODE", "SECONDS",
];
const PATH_ENDINGS: &[&str] = &["FILE", "PATH", "DIR"];

/// A message for each near miss.
pub(super) fn problems(environment: &Environment) -> Vec<String> {
    let is_known = |name: &str| {
        name == SESSION_VARIABLE || VARIABLES.iter().any(|variable| variable.name == name)
    };
    let problem = |name: &String| {
        let advice = advice(&letters(name), environment)?;
        Some(format!("{} is not a setting: {advice}", printable(name)))
    };
    environment
        .keys()
        .filter(|name| !is_known(name))
        .filter_map(problem)
        .collect()
}

fn advice(typed: &str, environment: &Environment) -> Option<String> {
    // This spares the rest of the environment the comparisons below.
    if !typed.starts_with("HO") && !typed.contains("NITO") {
        return None;
    }
    // Beside the variable itself, a longer name is more likely the user's own, as
    // `HORNITO_REPORT_DIR` may be.
    let is_meant = |variable: &&Variable| {
        is_slip(typed, &letters(variable.name))
            || (is_other_form(typed, variable) && !environment.contains_key(variable.name))
    };
    if let Some(variable) = VARIABLES.iter().find(is_meant) {
        return Some(format!("did you mean {}?", variable.name));
    }
    let flag = FLAGS
        .iter()
        .find(|flag| is_slip(typed, &format!("{PREFIX}{}", letters(flag))))?;
    Some(format!("only the `hornito` command has that, as --{flag}"))
}

/// A name in capitals, without its separators.
fn letters(name: &str) -> String {
    name.chars()
        .filter(char::is_ascii_alphanumeric)
        .collect::<String>()
        .to_uppercase()
}

/// Whether a letter is missing, extra, wrong or swapped with its neighbour. A long name may have
/// two such slips.
fn is_slip(typed: &str, known: &str) -> bool {
    let most = if known.len() - PREFIX.len() >= 8 {
        2
    } else {
        1
    };
    strsim::osa_distance(typed, known) <= most
}

/// Whether `typed` is the variable's name with another ending, or with a word more or less.
fn is_other_form(typed: &str, variable: &Variable) -> bool {
    let known = letters(variable.name);
    let is_ending = |ending: &str| {
        ENDINGS.contains(&ending) || (variable.is_path() && PATH_ENDINGS.contains(&ending))
    };
    let stem = &known[PREFIX.len()..];
    typed.strip_prefix(&known).is_some_and(is_ending)
        || ["NUM", "ENABLE"].iter().any(|word| {
            typed.trim_end_matches('S') == format!("{PREFIX}{word}{}", stem.trim_end_matches('S'))
        })
        || known.strip_suffix("SIZE") == Some(typed)
}
