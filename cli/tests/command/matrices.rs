//! Small floats and a workgroup's matrix, in a script and in the debugger.

use crate::{Desk, assert_has, assert_in_order};

pub const SCRIPT: &str = "MODULE decode.spvasm ENTRY main
    BUFFER scales 16 DATA FLOAT8E4M3 0.3 1 2 3 4 5 6 7 8 9 10 11 12 13 14 -448
    BUFFER results 512 FILL BFLOAT16 0
    DESCRIPTOR_SET 0 0 0 scales DESCRIPTOR_SET 0 1 0 results
    DISPATCH 1 1 1 DUMP BFLOAT16 results";

pub fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("decode.spvasm", include_str!("../scripts/decode.spvasm"));
    desk
}

#[test]
fn scripts_and_printf_show_small_floats_by_their_values() {
    let (code, dump, messages) = desk().script(SCRIPT);
    assert_eq!(code, 0, "{messages}");
    assert_has(&dump, &["results[3] = 0.9375", "results[255] = -6720"]);
    assert_has(&(dump + &messages), &["0.3125 times 3 is 0.9375"]);
}

#[test]
fn the_debugger_enters_a_decode_function_and_shows_an_invocations_components() {
    let desk = desk();
    desk.write("test.tcf", SCRIPT);
    let commands = "switch 3;break %x;continue;print %field;print %scale;print %bfloat;delete 1;\
                    break %to;continue;print %matrix";
    let expected = [
        "(0x0 in buffer %scales",
        "%scale = 0.3125",
        "%bfloat = bfloat16",
        "%matrix = {0.9375, 3, 6, 9}",
    ];
    assert_in_order(&desk.converse(&["debug", "test.tcf"], commands), &expected);
}
