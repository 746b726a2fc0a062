//! Holds the assembler to the words that `spirv-as` gives.

use std::process::Command;

use super::*;

/// Runs a program of SPIRV-Tools on `input`.
fn tool(program: &str, flag: &str, input: &[u8]) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, input).unwrap();
    let output = Command::new(program)
        .arg(flag)
        .arg(file.path())
        .args(["-o", "-"])
        .output();
    let output = output.expect("the tests need spirv-tools");
    assert!(
        output.status.success(),
        "{program}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    output.stdout
}

fn assert_matches_spirv_as(text: &str) {
    let theirs = tool("spirv-as", "--preserve-numeric-ids", text.as_bytes());
    let theirs: Vec<_> = theirs
        .as_chunks()
        .0
        .iter()
        .map(|&bytes| u32::from_le_bytes(bytes))
        .collect();
    let (ours, listing) = assemble("test", text.into()).unwrap();
    for &WrittenInstruction { start, line } in &listing.lines {
        let words = start as usize..(start + (ours[start as usize] >> 16)) as usize;
        assert_eq!(
            Some(&ours[words.clone()]),
            theirs.get(words),
            "{:?}",
            text.lines().nth(line as usize - 1)
        );
    }
    assert_eq!((ours[3], &ours[5..]), (theirs[3], &theirs[5..]));
}

#[test]
fn each_form_of_operand_assembles_as_spirv_as_does() {
    assert_matches_spirv_as(include_str!("syntax.spvasm"));
}

#[test]
fn a_compiled_shader_survives_disassembly() {
    let binary = hornito_testing::glsl(
        "layout(constant_id = 3) const int size = 4;
        shared float16_t tile[size * 2];
        void main() {
            for (uint i = 0; i < n; i++) switch (i) { case 1: tile[i] = 0.1hf; break; default: floats[id] = -1e-40; }
            vecs[id] = clamp(vecs[id].wzyx, float(tile[1]), float(subgroupAdd(double(n) * 0.3lf)));
            atomicAdd(uints[0], uint(int64_t(n) * -5000000000l));
        }",
    );
    for flag in ["--raw-id", "--no-indent"] {
        assert_matches_spirv_as(&String::from_utf8(tool("spirv-dis", flag, &binary)).unwrap());
    }
}

#[test]
fn random_floats_get_the_bits_that_spirv_as_gives() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = "%16 = OpTypeFloat 16\n%32 = OpTypeFloat 32\n%64 = OpTypeFloat 64\n".to_owned();
    for (width, powers, decades) in [
        (16, -26..17, -9..4),
        (32, -152..129, -37..38),
        (64, -1077..1025, -307..308),
    ] {
        for index in 0..300 {
            let digits = random.u64(..) >> random.u32(..64);
            let power = random.i32(powers.clone());
            text += &format!("%h{width}_{index} = OpConstant %{width} -0x1.{digits:x}p{power:+}\n");
            let digit = random.u32(1..10);
            let decade = random.i32(decades.clone());
            text += &format!("%d{width}_{index} = OpConstant %{width} {digit}.{digits}e{decade}\n");
        }
    }
    assert_matches_spirv_as(&text);
}

#[test]
fn damaged_text_never_panics() {
    let mut random = fastrand::Rng::with_seed(2);
    let words: Vec<_> = include_str!("syntax.spvasm").split(' ').collect();
    let refused = (0..2000).filter(|_| {
        let mut words = words.clone();
        let [a, b, end] = [(); 3].map(|()| random.usize(..words.len()));
        words[a] = words[b];
        assemble("", words[..end.max(a)].join(" ")).is_err()
    });
    assert!((100..2000).contains(&refused.count()));
}
