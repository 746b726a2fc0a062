//! The debugger's expressions.

use crate::{Desk, assert_has, assert_in_order};

const VARIABLES: &str = "#extension GL_EXT_shader_explicit_arithmetic_types : require
    layout(local_size_x = 4) in; struct Pair { int low; vec2 xy; }; void main() {
    int one = int(words[1]), i = -7 * one, most = 2147483647 * one, unset; uint u = 3u * words[1]; \
    int8_t c = int8_t(100 * one); uint16_t s = uint16_t(65535 * one); int64_t l = 5000000000l * one; \
    float f = 0.1 * one; float16_t h = float16_t(2048 * one); double d = 0.1lf * one; \
    bool yes = one > 0; ivec3 v = ivec3(1, -2, 3) * one; vec2 w = vec2(0.5, 4) * one; \
    mat2 m = mat2(one); Pair pair = Pair(one, w);";

/// What `print/x`, or another command, says of each expression after `more` of the shader has run.
fn answers(command: &str, more: &str, expressions: &[impl AsRef<str>]) -> Vec<String> {
    let source = format!("{VARIABLES}\n{more}\nif (one == 0) unset = 0;\n}}");
    let commands: String = (expressions.iter())
        .map(|it| format!(";{command} {}", it.as_ref()))
        .collect();
    let transcript =
        Desk::new().debug_glsl(&source, "DISPATCH 2 1 1", &format!("until 5{commands}"));
    let answer = |text: &str| {
        let (asked, answer) = text.split_once('\n').unwrap();
        let answer = answer.trim();
        let value = answer.strip_prefix(asked).unwrap_or(answer);
        value.trim_start_matches([' ', '=', ':']).to_owned()
    };
    let prompt = format!("(hornito) {command} ");
    transcript.split(&prompt).skip(1).map(answer).collect()
}

#[track_caller]
fn check(command: &str, cases: &[(&str, &str)]) {
    let expressions: Vec<_> = cases.iter().map(|case| case.0).collect();
    let answers = answers(command, "", &expressions);
    let got: Vec<_> = std::iter::zip(expressions, answers.iter().map(|it| &**it)).collect();
    let wrong: Vec<_> = got.iter().filter(|it| !cases.contains(it)).collect();
    assert!(got.len() == cases.len() && wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn an_expression_has_the_bits_that_the_shader_computes_for_it() {
    let cases = [
        ("int", "i + 2 * 3 - 8 / 4"),
        ("int", "i - 1 - 2"),
        ("int", "-i / 2 * (i + 1)"),
        ("int", "i / 2"),
        ("int", "most + 1"),
        ("int", "most * most"),
        ("int", "i >> 1"),
        ("int", "1 << u + 28"),
        ("int", "~i & 0xff | 256 ^ 3"),
        ("int", "i & 0x80000000"),
        ("int", "i + 017"),
        ("int", "int(f * -25.5) + abs(i) + min(i, 2) * max(one, 2)"),
        ("int", "yes ? i : yes ? 1 : 2"),
        ("uint", "u - 4"),
        ("uint", "u + i"),
        ("uint", "-u % 5"),
        ("uint", "uint(i) >> 1u"),
        ("uint", "words[u * 2 + 1] * words[u] % 4"),
        (
            "uint",
            "gl_GlobalInvocationID.x + gl_NumWorkGroups.x * gl_WorkGroupSize.x",
        ),
        ("int8_t", "c + c"),
        ("uint16_t", "s + 2us"),
        ("int64_t", "l * l + i"),
        ("uint64_t", "uint64_t(l) - 6000000000ul"),
        ("float", "f + .2"),
        ("float", "f * i / 3"),
        ("float", "u / 2."),
        ("float", "1e3f + f - 2.5E-2"),
        ("float16_t", "h + 1.0hf"),
        ("double", "d * f + 0.2LF"),
        ("bool", "i < u"),
        ("bool", "u - 4 == -1"),
        ("bool", "f == 0.1"),
        ("bool", "i < 0 == yes"),
        ("bool", "!yes || i <= -7 && u != 3"),
        ("bool", "yes ^^ u >= 3"),
        ("bool", "!(v == ivec3(1, -2, 4)) && v != ivec3(1, 0, 0)"),
        ("bool", "isnan(f) || isinf(f / (one - 1))"),
        ("ivec3", "v * 2 - v.zyx"),
        ("ivec2", "(v + 1).zx << 2"),
        ("vec2", "1 / w + pair.xy.yx"),
        ("vec4", "vec4(w, v.xy).wzyx * m[1][1]"),
    ];
    let results = cases.iter().enumerate();
    let shader: String = (results.clone())
        .map(|(at, (ty, text))| format!("{ty} result{at} = {text}; "))
        .collect();
    let asked = results.flat_map(|(at, case)| [case.1.to_owned(), format!("result{at}")]);
    let answers = answers("print/x", &shader, &asked.collect::<Vec<_>>());
    assert_eq!(answers.len(), 2 * cases.len());
    for (pair, (_, text)) in answers.chunks(2).zip(cases) {
        assert!(
            pair[0] == pair[1] && !pair[0].contains('<'),
            "{text}: {pair:?}"
        );
    }
}

#[test]
fn numbers_and_types_are_read_as_each_language_writes_them() {
    check(
        "print/x",
        &[
            ("10U", "0x0000000a"),
            ("-1i", "0xffffffff"),
            ("0XFFull", "0x00000000000000ff"),
            ("1f", "0x3f800000"),
            ("1.h", "0x3c00"),
            ("1.5L", "0x3ff8000000000000"),
            ("0x1.8p-1f", "0x3f400000"),
            ("-9223372036854775808", "0x8000000000000000"),
            ("u32(i) + uint32_t(7.9)", "0x00000000"),
            ("vec2u(u) + uint2(1, 2)", "{0x00000004, 0x00000005}"),
            ("vec2h(1) + f16vec2(0) + half2(0, 1)", "{0x3c00, 0x4000}"),
        ],
    );
    check(
        "whatis",
        &[
            ("c + 1", "sint8"),
            ("c + 300", "sint32"),
            ("c + s", "int16"),
            ("u + l", "sint64"),
            ("h * 0.5", "float16"),
            ("i * 0.5", "float32"),
            ("v.xy < 1", "boolv2"),
        ],
    );
}

#[test]
fn operators_go_by_component_and_pass_on_what_is_undefined() {
    check(
        "print",
        &[
            ("i % 4", "-3"),
            ("7.5 % 2", "1.5"),
            ("v > 0", "{true, false, true}"),
            ("all(v > 0) == any(v > 0)", "false"),
            ("words[u + 1..u * 2] * 2", "{8, 10}"),
            ("(words[1..5])[1..3][1]", "3"),
            ("global_invocation_id + SV_GroupID", "{0, 0, 0}"),
            ("num_workgroups.x * workgroup_size.x", "8"),
            ("-unset * 2 + 1 < 5", "<undefined>"),
            ("words[unset]", "<undefined>"),
            ("ivec2(unset, 1) + 1", "{<undefined>, 2}"),
            ("words[5000] + 1", "<out of bounds>"),
            ("unset > 0 && !yes", "false"),
            ("unset > 0 || yes", "true"),
            ("unset > 0 && yes", "<undefined>"),
            ("yes || 1 / 0 > nobody", "true"),
            ("!yes ? 1 / 0 : 2", "2"),
        ],
    );
    let lanes = answers("lanes", "", &["gl_LocalInvocationIndex / 2 * u"]);
    assert_in_order(&lanes[0], &["0-1", "= 0", "2-3", "= 3"]);
}

#[test]
fn a_mistake_in_an_expression_is_named() {
    let deep = "(".repeat(5000);
    let long = "1 + ".repeat(5000) + "1";
    check(
        "print",
        &[
            ("u / (one - 1)", "Division by zero."),
            ("v % 0", "Division by zero."),
            ("c << 8", "A shift of 8 bits must be by 0 to 7."),
            ("f & 1", "`&` cannot take float32 and an integer."),
            ("yes + i", "`+` cannot take bool and sint32."),
            ("~f", "`~` cannot take float32."),
            ("v + w", "`+` cannot take vectors of 3 and 2 components."),
            (
                "pair + 1",
                "`+` takes scalars and vectors, and not a structure.",
            ),
            (
                "m * w",
                "`*` takes scalars and vectors, and not a matrix or an array of composites.",
            ),
            (
                "v > 0 && yes",
                "A vector is neither true nor false: put all() or any() around it.",
            ),
            ("w.xz", "The type float32v2 has no member `xz`."),
            ("vec3(w)", "The vector has 3 components, not 2."),
            (
                "words[i]",
                "An index must be an integer from 0 to 4294967295.",
            ),
            ("4294967296u", "`4294967296u` is too large for its type."),
            ("1.5u", "`1.5u` is not a number."),
            ("(i + 1", "A `)` is missing."),
            ("i +", "Expected a name, a %id or a number at the end."),
            (
                "i = 1",
                "Nothing can be assigned to. To compare, write `==`.",
            ),
            ("i u", "Cannot make sense of `u`."),
            (&deep, "The expression is nested more than 32 deep."),
            (&long, "The expression has more than 256 parts."),
        ],
    );
}

#[test]
fn a_percent_sign_and_a_star_mean_what_their_place_allows() {
    let commands = "switch 2;step 4;p %value%2;p %value % %value;p %value**%cell;p 2 * *%cell + 1";
    assert_in_order(
        &Desk::new().debug(include_str!("../scripts/double.tcf"), commands),
        &["%2 = 1\n", "%value = 0\n", "%cell = 9\n", "+ 1 = 7\n"],
    );
}

#[test]
fn a_condition_that_cannot_be_tested_is_never_silently_false() {
    let source =
        "layout(local_size_x = 4) in; void main() { uint id = gl_GlobalInvocationID.x, late;
        words[id] = id;
        late = 1; }";
    let debug = |commands| Desk::new().debug_glsl(source, "DISPATCH 2 1 1", commands);
    assert_in_order(
        &debug("break 2 if 8 / (id - 6) == 100;continue"),
        &[
            "hit by invocation (6,0,0)",
            "cannot be tested. Division by zero.",
        ],
    );
    assert_has(
        &debug("break 2 if nobody > 1;continue"),
        &["cannot be tested. Invalid"],
    );
    let refused = debug("break 2 if id +;bp list");
    assert_in_order(&refused, &["Expected a name", "No breakpoints."]);
    let undefined = debug("break 2 if id > 4 && late == 1;continue");
    assert_has(
        &undefined,
        &["is <undefined>, as it is for invocation (5,0,0)"],
    );
    assert!(undefined.matches("<undefined>").count() == 1 && !undefined.contains("hit by"));
}
