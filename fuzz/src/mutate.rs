//! Mutations that keep most of an input's structure, so that they get past the parser.

use fastrand::Rng;
use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind};

use crate::random::pick;

/// Makes one change to an input.
pub type Mutation = fn(&[u8], &mut Rng) -> Vec<u8>;

/// The number of words in a module's header.
const HEADER: usize = 5;
/// The header's word that names the generator. The fuzzer takes its settings from it.
const GENERATOR: usize = 2;
/// The header's word that every id is below.
const ID_BOUND: usize = 3;

/// Numbers at which limits and widths change.
const EDGES: &[u32] = &[
    0,
    1,
    2,
    3,
    4,
    7,
    8,
    16,
    31,
    32,
    33,
    64,
    255,
    1024,
    0xffff,
    1 << 20,
    1 << 30,
    1 << 31,
    !0 >> 1,
    !3,
    !0,
];

/// Applies `mutation` for libFuzzer's hook. `input` holds `size` bytes, and may grow to `most`.
/// Returns the new size, or `None` to let libFuzzer make a mutation of its own.
pub fn in_place(
    mutation: Mutation,
    input: &mut [u8],
    [size, most]: [usize; 2],
    seed: u32,
) -> Option<usize> {
    let mut random = Rng::with_seed(seed.into());
    let changed = (random.u8(..8) > 0).then(|| mutation(&input[..size], &mut random))?;
    input
        .get_mut(..changed.len())
        .filter(|_| changed.len() <= most)?
        .copy_from_slice(&changed);
    Some(changed.len())
}

/// Changes a byte, or cuts the input short.
pub fn bytes(input: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut output = input.to_vec();
    let at = random.usize(..=input.len());
    match output.get_mut(at).filter(|_| random.u8(..4) > 0) {
        Some(byte) => *byte = random.u8(..),
        None => output.truncate(at),
    }
    output
}

/// Changes one instruction of a binary module, or the word that chooses the settings.
pub fn module(input: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut words: Vec<u32> = input
        .as_chunks()
        .0
        .iter()
        .map(|&word| u32::from_le_bytes(word))
        .collect();
    let mut rest = words.get(HEADER..).unwrap_or_default();
    let mut list = Vec::new();
    while let Some(instruction) = rest
        .first()
        .and_then(|first| rest.get(..(first >> 16).max(1) as usize))
    {
        list.push(instruction.to_vec());
        rest = &rest[instruction.len()..];
    }
    if list.is_empty() {
        return bytes(input, random);
    }
    let at = random.usize(..list.len());
    let opcode = |instruction: &[u32]| instruction[0] as u16;
    let position = random.usize(..list[at].len()).max(1);
    match random.u8(..16) {
        0 | 1 => words[GENERATOR] = random.u32(..),
        2 | 3 => rearrange(&mut list, at, random),
        4..=6 => list[at][0] = sibling(opcode(&list[at]), random).into(),
        7 => _ = list[at].pop_if(|_| position > 1),
        8 => list[at].push(random.u32(..words[ID_BOUND].max(1))),
        _ if position == list[at].len() => {}
        9 | 10 => list[at][position] = pick(random, EDGES),
        11 => list[at][position] = list[at][position].wrapping_add_signed(random.i32(-3..=3)),
        12 => list[at][position] = random.u32(..words[ID_BOUND].max(1)),
        // What a like instruction has in that place is often of the right kind.
        _ => {
            let alike = list
                .iter()
                .filter(|other| opcode(other) == opcode(&list[at]));
            let others: Vec<u32> = alike
                .filter_map(|other| other.get(position).copied())
                .collect();
            list[at][position] = pick(random, &others);
        }
    }
    for instruction in &mut list {
        instruction[0] = u32::from(opcode(instruction)) | (instruction.len() as u32) << 16;
    }
    words.truncate(HEADER);
    words
        .into_iter()
        .chain(list.concat())
        .flat_map(u32::to_le_bytes)
        .collect()
}

/// Another opcode, which has a result and a type only if this one has. Neighbours tend to be of one
/// family.
fn sibling(opcode: u16, random: &mut Rng) -> u16 {
    let results = |opcode: u16| {
        let operands = INSTRUCTION_TABLE
            .lookup_opcode(opcode.into())?
            .operands
            .iter();
        Some(
            operands
                .filter(|operand| {
                    matches!(
                        operand.kind,
                        OperandKind::IdResult | OperandKind::IdResultType
                    )
                })
                .count(),
        )
    };
    let reach = pick(random, &[4, 16, 256]);
    let mut candidates = (0..8).map(|_| opcode.wrapping_add_signed(random.i16(-reach..=reach)));
    candidates
        .find(|&other| results(other) == results(opcode))
        .unwrap_or(opcode)
}

/// Changes one line of a text, or one word of it.
pub fn text(input: &[u8], random: &mut Rng) -> Vec<u8> {
    const ODD: &[&str] = &[
        "-1",
        "-0",
        "1e999",
        "nan",
        "0x",
        "0x1p-1080",
        "18446744073709551616",
        "\"",
        "%",
        "!7",
        "é",
    ];
    let source = String::from_utf8_lossy(input);
    let mut lines: Vec<Vec<&str>> = source
        .lines()
        .map(|line| line.split_whitespace().collect())
        .collect();
    let Some(at) = random.choice(0..lines.len()) else {
        return bytes(input, random);
    };
    let position = random.usize(..lines[at].len().max(1));
    let number = pick(random, EDGES).to_string();
    let alike = |word: &&str| {
        lines[at]
            .get(position)
            .is_some_and(|own| own.chars().next() == word.chars().next())
    };
    let others: Vec<&str> = lines.iter().flatten().copied().filter(alike).collect();
    match random.u8(..12) {
        0 => lines.insert(0, vec![";", &number]),
        1..=3 => rearrange(&mut lines, at, random),
        _ if others.is_empty() => {}
        4 => _ = lines[at].remove(position),
        5 => lines[at][position] = pick(random, ODD),
        6 | 7 => lines[at][position] = &number,
        8 => lines[at].insert(position, pick(random, &others)),
        _ => lines[at][position] = pick(random, &others),
    }
    lines
        .iter()
        .flat_map(|line| (line.join(" ") + "\n").into_bytes())
        .collect()
}

/// Drops, repeats or moves an item.
fn rearrange<T: Clone>(items: &mut Vec<T>, at: usize, random: &mut Rng) {
    let item = if random.bool() {
        items.remove(at)
    } else {
        items[at].clone()
    };
    if random.u8(..3) > 0 {
        items.insert(
            (at + random.usize(..16)).saturating_sub(8).min(items.len()),
            item,
        );
    }
}
