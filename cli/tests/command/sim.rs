//! `hornito sim`.

use std::fs::File;

use crate::{Desk, assert_has, assert_in_order, output};

const SOURCE: &str = "#version 450
    #extension GL_KHR_shader_subgroup_arithmetic : require
    #extension GL_KHR_shader_subgroup_ballot : require
    layout(local_size_x = 2) in;
    layout(binding = 0) buffer B { float result; };
    uint total() { return subgroupAdd(gl_SubgroupInvocationID) + 1000 * gl_SubgroupSize; }
    uint above() { return subgroupBallotBitCount(gl_SubgroupGtMask); }
    int odd() { if (gl_SubgroupInvocationID % 2 == 1) return -int(subgroupAdd(1)); return 0; }
    vec2 scaled(float factor, bool flips) { return vec2(gl_SubgroupInvocationID, flips ? -1 : 1) * \
    factor; }
    void main() { result = total() + above() + odd() + scaled(1, true).x; }";

fn desk() -> Desk {
    let desk = Desk::new();
    desk.compile("wave", SOURCE);
    desk
}

#[test]
fn a_wave_has_any_width_up_to_128() {
    let desk = desk();
    for width in [1, 2, 3, 5, 32, 33, 100, 128] {
        let list = |value: &dyn Fn(u32) -> u32| {
            (0..width)
                .map(|lane| value(lane).to_string())
                .collect::<Vec<_>>()
                .join(",")
        };
        let totals = list(&|_| width * (width - 1) / 2 + 1000 * width);
        for (function, expected) in [("total", totals), ("above", list(&|lane| width - 1 - lane))] {
            let outcome = desk.run(&format!(
                "sim -i wave.spv -f {function} -w {width} -e {expected}"
            ));
            assert_eq!(
                outcome,
                (0, String::new(), String::new()),
                "{function} at {width}"
            );
        }
    }
}

#[test]
fn results_are_printed_by_type_and_arguments_are_passed() {
    let desk = desk();
    assert_eq!(
        desk.run("sim -i wave.spv -f odd -w 5").1,
        "[0, -2, 0, -2, 0]\n"
    );
    assert_eq!(
        desk.run("sim -i wave.spv -f scaled -w 2 -a 0.1,true").1,
        "[{0, -0.1}, {0.1, -0.1}]\n"
    );
    assert_eq!(
        desk.run("sim --input=wave.spv --function=scaled --wave=1 --arguments=-3,0 --expects=0,-3")
            .0,
        0
    );
}

#[test]
fn the_trace_gives_each_instruction_with_its_lanes_and_values() {
    let (_, trace, _) = desk().run("sim -i wave.spv -f odd -w 4 -v");
    let expected = [
        "lanes 0-3",
        "OpUMod",
        "= [0, 1, 0, 1]",
        "lanes 1,3",
        "OpGroupNonUniformIAdd",
        "returns [-2, -2]",
        "lanes 0,2",
    ];
    assert_in_order(&trace, &expected);
}

#[test]
fn assembly_comes_from_standard_input_by_default() {
    let desk = Desk::new();
    let text = "\u{feff}OpCapability Shader\r\nOpCapability Linkage\r\nOpMemoryModel Logical \
         GLSL450\r\n%int = OpTypeInt 32 1
        %type = OpTypeFunction %int\n%six = OpConstant %int 6\n%größe = OpFunction %int None \
        %type\n%1 = OpLabel
        OpReturnValue %six\nOpFunctionEnd";
    desk.write("input", text);
    let mut command = desk.command(&["sim", "-f", "größe", "-w", "2", "-e", "6, 0x6"]);
    assert_eq!(
        output(command.stdin(File::open(desk.path("input")).unwrap())),
        (0, String::new(), String::new())
    );
}

#[test]
fn each_failure_has_its_exit_code_and_names_its_cause() {
    let desk = desk();
    for (flags, expected, causes) in [
        (
            "-f odd -w 2 -e 0,1",
            1,
            &["lane 1", "expected [0, 1]", "observed [0, -1]"][..],
        ),
        (
            "-f even",
            1,
            &[
                "\"even\"",
                "  - main\n  - total\n  - above\n  - odd\n  - scaled",
            ],
        ),
        ("-f odd -w 2 -e 0", 1, &["2 results", "lists 1"]),
        (
            "-f main -w 1 -e 0",
            1,
            &["nothing is bound to `B`", "no number"],
        ),
        ("-f scaled -a 1", 1, &["too few arguments", "flips"]),
        ("-f scaled -a 1,7", 1, &["\"7\" does not fit"]),
        ("-f odd -a 1", 1, &["no parameter is left"]),
        ("-f odd -w 129", 2, &["--wave"]),
        ("-f odd -w 0", 2, &["--wave"]),
        ("-f odd -e 1,", 2, &["--expects", "missing"]),
        ("-f odd -e a", 2, &["--expects", "`a`"]),
    ] {
        let (code, _, message) = desk.run(&format!("sim -i wave.spv {flags}"));
        assert_eq!(code, expected, "{flags}: {message}");
        assert_has(&message, causes);
    }
}
