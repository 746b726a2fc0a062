//! The commands that show, compare and save memory. Dumps are laid out as Talvos lays them out.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use hornito_base::text::{printable, quoted};
use hornito_memory::MemoryRange;
use hornito_spirv::scalar::ScalarType;

use super::buffers::{BLOCK, pieces, scratch};
use super::scalar::NUMBERS;
use super::words::{alternatives, meaning};
use super::{Result, Run, Stop, cannot, mistake};

fn bytes(memory: &MemoryRange) -> impl Iterator<Item = Vec<u8>> {
    pieces(memory.size(), BLOCK).map(|(offset, size)| {
        let mut block = vec![0; size];
        memory.read(offset, &mut block);
        block
    })
}

/// A type, and the number of them in a row.
fn row(word: &str) -> Option<(ScalarType, u64)> {
    let (name, width) = word.split_once('v').unwrap_or((word, "1"));
    Some((
        meaning(NUMBERS, name)?,
        width.parse().ok().filter(|&width| width > 0)?,
    ))
}

pub(super) fn dump(run: &mut Run<'_>) -> Result {
    let written = match run.words.option(&["RAW", "ALL"]) {
        Some("RAW") => {
            let (_, (number, memory)) = run.resource("a buffer or image", |it| {
                Some((it.number, it.memory.clone()?))
            })?;
            show(run, |out| raw(out, number, &memory))
        }
        Some(_) => {
            let mut all: Vec<_> = run
                .resources
                .values()
                .filter_map(|it| Some((it.number, it.memory.clone()?)))
                .collect();
            all.sort_by_key(|&(number, _)| number);
            show(run, |out| {
                all.iter()
                    .try_for_each(|(number, memory)| raw(out, *number, memory))
            })
        }
        None => {
            let what = format!(
                "RAW, ALL or a type ({}), to which `v4` or the like may be added",
                alternatives(NUMBERS)
            );
            let (ty, width) = run.words.parse(what, row)?;
            let (name, memory) = run.memory()?;
            show(run, |out| typed(out, &printable(&name), &memory, ty, width))
        }
    };
    written.map_err(Stop::Output)
}

fn show(run: &mut Run<'_>, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::new(run.host.output());
    write(&mut out)?;
    out.flush()
}

fn typed(
    out: &mut dyn Write,
    name: &str,
    memory: &MemoryRange,
    ty: ScalarType,
    width: u64,
) -> io::Result<()> {
    // A vector of three is padded in memory, and the padding is shown.
    let width = if width == 3 { 4 } else { width };
    let (open, close) = if width > 1 { ("(", ")") } else { ("", "") };
    let count = memory.size() / ty.size() as u64;
    writeln!(out, "\nBuffer '{name}' ({} bytes):", memory.size())?;
    for index in 0..count {
        let mut value = [0; 8];
        memory.read(index * ty.size() as u64, &mut value[..ty.size()]);
        if index % width == 0 {
            write!(out, "  {name}[{}] = {open}", index / width)?;
        }
        let is_full = (index + 1) % width == 0;
        write!(
            out,
            "{}{}",
            ty.show(u64::from_le_bytes(value)),
            if is_full { "" } else { ", " }
        )?;
        if is_full || index + 1 == count {
            writeln!(out, "{close}")?;
        }
    }
    Ok(())
}

/// A row is labelled with the resource's number above the offset, which is Talvos's address for it.
fn raw(out: &mut dyn Write, number: usize, memory: &MemoryRange) -> io::Result<()> {
    const NUMBER_SHIFT: u32 = 48;
    for (offset, byte) in (0u64..).zip(bytes(memory).flatten()) {
        if offset % 4 == 0 {
            write!(out, "\n{:16X}:", ((number as u64) << NUMBER_SHIFT) | offset)?;
        }
        write!(out, " {byte:02X}")?;
    }
    writeln!(out)
}

pub(super) fn expect(run: &mut Run<'_>) -> Result {
    let (name, memory) = run.memory()?;
    let start = run.words;
    let expected = scratch(memory.size())?;
    run.initialize(&expected)?;
    let pairs = bytes(&memory).flatten().zip(bytes(&expected).flatten());
    let mut differences = pairs
        .enumerate()
        .filter(|(_, (actual, expected))| actual != expected);
    let Some((offset, (actual, expected))) = differences.next() else {
        return Ok(());
    };
    let name = quoted(&name);
    let count = 1 + differences.count();
    let size = memory.size();
    run.words = start;
    Err(mistake!(
        "{name} differs in {count} of its {size} bytes: byte {offset} is {actual:#04x}, not \
         {expected:#04x}"
    ))
}

pub(super) fn save(run: &mut Run<'_>) -> Result {
    let (_, memory) = run.memory()?;
    let name = run.words.word("the name of a file to write")?;
    let saved = File::create(&name)
        .and_then(|mut file| bytes(&memory).try_for_each(|block| file.write_all(&block)));
    saved.map_err(|error| cannot("write", Path::new(&name), &error))
}
