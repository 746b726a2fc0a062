//! Ray queries in scripts, captures and the debugger.

use std::fs;

use crate::{Desk, assert_has, assert_in_order, fixture};

const SHADER: &str = include_str!("../scripts/rays/rays.comp");

fn desk(shader: &str) -> Desk {
    let desk = Desk::new();
    for name in ["rays.tcf", "triangles.bin", "boxes.bin", "instances.bin"] {
        fs::copy(fixture("rays").join(name), desk.path(name)).unwrap();
    }
    desk.compile("rays", shader);
    desk
}

/// No ray comes near the boxes, but the checker wants them to be there.
#[test]
fn a_capture_holds_the_whole_scene_however_the_shader_names_it() {
    let by_address = "query, accelerationStructureEXT(uvec2(0, 0x21))";
    for shader in [SHADER.into(), SHADER.replace("query, scene", by_address)] {
        let desk = desk(&shader);
        let (code, _, messages) =
            desk.run("script rays.tcf --check none --capture saved --capture-dispatch 1");
        assert_eq!(code, 0, "{messages}");
        let capture = desk.read("saved/dispatch-1.tcf");
        assert_has(&capture, &[" 0x1500000000", "# EXPECT "]);
        desk.write(
            "saved/dispatch-1.tcf",
            capture.replace("# EXPECT ", "EXPECT "),
        );
        let (code, _, messages) = desk.run("script saved/dispatch-1.tcf --check all");
        assert_eq!(code, 0, "{capture}{messages}");
    }
}

#[test]
fn a_structure_in_no_buffer_is_a_finding_and_no_crash() {
    let desk = desk(SHADER);
    let script = desk
        .read("rays.tcf")
        .replace("scene 0x2100000000", "scene 0x2100001000");
    let (code, _, messages) = desk.script(&script.replace("FLOAT 4 3 -1", "FLOAT -1 -1 -1"));
    assert_eq!(code, 1, "{messages}");
    assert_has(
        &messages,
        &[
            "out-of-bounds: the acceleration structure of a ray query",
            "rays.comp:10",
        ],
    );
}

#[test]
fn the_debugger_steps_through_a_query_and_shows_its_state() {
    let commands = "break 11;continue;print query;next;print query;next;print query";
    let transcript = desk(SHADER).converse(&["debug", "rays.tcf"], commands);
    assert_in_order(
        &transcript,
        &[
            "query = ray from (0.25, 0.5, 0) along (0, 0, 1); not started;",
            "candidate triangle at t = 4; nothing committed up to t = 100",
            "committed triangle at t = 4",
        ],
    );
}
