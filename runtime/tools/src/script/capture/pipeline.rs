//! Writes the commands of a capture that set up its pipeline.

use std::fmt::{self, Write};
use std::{fs, io};

use hornito_base::options::Precision;
use hornito_spirv::scalar::ScalarType;

use super::Recording;
use crate::script::dispatch::constant_type;
use crate::script::scalar::SCALARS;
use crate::script::words::{keyword, quote};

/// Writes the commands that follow `MODULE`, up to the resources.
pub(super) fn write(recording: &Recording<'_>, out: &mut String) -> fmt::Result {
    let dispatch = recording.dispatch;
    let options = dispatch.shader.options();
    writeln!(out, "ENTRY {}", quote(&options.entry_point))?;
    if let Some(name) = recording.pipeline {
        writeln!(out, "PIPELINE {}", quote(name))?;
    }
    writeln!(out, "SUBGROUP_SIZE {}", options.subgroup_size)?;
    if options.has_maintenance8 {
        writeln!(out, "FEATURE maintenance8")?;
    }
    if options.has_heap_mappings {
        writeln!(out, "FEATURE descriptorHeap")?;
    }
    if let Some(seed) = options.seed {
        writeln!(out, "SEED {seed}")?;
    }
    if options.precision == Precision::Worst {
        writeln!(out, "PRECISION worst")?;
    }
    if let Some(timeout) = dispatch.timeout {
        writeln!(out, "TIMEOUT {}", timeout.as_secs_f64())?;
    }
    for &(id, bits) in &options.specialization {
        let Some(ty) = constant_type(dispatch.shader.module(), id) else {
            continue;
        };
        let bits = match ty {
            ScalarType::Bool => (bits != 0).into(),
            _ => ty.cut(bits),
        };
        let type_name = keyword(SCALARS, ty);
        writeln!(out, "SPECIALIZE {id} {type_name} {}", ty.spell(bits))?;
    }
    push_constants(dispatch.push_constants, out)?;
    let shader = dispatch.shader.for_push_constants(dispatch.resources);
    for bytes in shader.options().checks.unpushed().byte_runs() {
        writeln!(out, "UNPUSHED {} {}", bytes.start, bytes.len())?;
    }
    Ok(())
}

/// The command that names the device, if there is one. Its files are copied to `data`, the capture's
/// own directory, so that the capture replays anywhere.
pub(super) fn device(recording: &Recording<'_>, data: &str) -> io::Result<Option<String>> {
    let Some(device) = &recording.device else {
        return Ok(None);
    };
    // The first file holds the profile, and the others are found beside it whatever their names.
    for (position, file) in device.files.iter().enumerate() {
        let name = format!("device-{}.json", position + 1);
        fs::write(recording.directory.join(data).join(name), &file.text)?;
    }
    let name = if device.files.is_empty() {
        device.name.clone()
    } else {
        format!("{data}/device-1.json#{}", device.profile)
    };
    Ok(Some(format!("DEVICE {}", quote(&name))))
}

/// Writes the words up to the last that is not zero.
fn push_constants(bytes: &[u8], out: &mut String) -> fmt::Result {
    const WORDS_IN_ROW: usize = 8;
    let (words, _) = bytes.as_chunks::<4>();
    let Some(last) = words.iter().rposition(|&word| word != [0; 4]) else {
        return Ok(());
    };
    writeln!(out, "PUSH_CONSTANTS 0 {} DATA UINT32", 4 * (last + 1))?;
    for row in words[..=last].chunks(WORDS_IN_ROW) {
        let row: Vec<_> = row
            .iter()
            .map(|&word| spell(u32::from_le_bytes(word)))
            .collect();
        writeln!(out, "  {}", row.join(" "))?;
    }
    Ok(())
}

/// A large word is more likely a float or an address than a count, so it is written in hexadecimal.
fn spell(word: u32) -> String {
    if word < 1 << 24 {
        word.to_string()
    } else {
        format!("{word:#010x}")
    }
}
