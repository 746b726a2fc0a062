//! `--device`, `hornito devices` and `--same-output`.

use std::fs;

use serde_json::{Value, json};

use crate::run::shell;
use crate::{Desk, assert_has, assert_in_order, fixture, output};

const FIRST_PROFILE: &str = "VP_EXAMPLE_(rev_2,_8_cores)";

/// `size.tcf` dumps its subgroup size. It overruns its buffer if that is 64 or more.
fn desk() -> Desk {
    let desk = crate::run::desk();
    fs::copy(fixture("devices.json"), desk.path("gpu (a, b).json")).unwrap();
    desk.compile(
        "size",
        "#version 450
        #extension GL_KHR_shader_subgroup_basic : require
        layout(binding = 0) buffer Out { uint size[]; };
        void main() { size[0] = gl_SubgroupSize; size[gl_SubgroupSize / 64] = gl_SubgroupSize; }",
    );
    desk.write(
        "size.tcf",
        "MODULE size.spv ENTRY main BUFFER size 4 FILL UINT32 0 DESCRIPTOR_SET 0 0 0 size
        DISPATCH 1 1 1 DUMP UINT32 size",
    );
    desk
}

#[test]
fn the_builtins_are_listed_with_their_sources() {
    let (code, printed, _) = Desk::new().run("devices");
    assert_eq!(code, 0);
    let names = [
        "nvidia",
        "amd",
        "intel",
        "apple",
        "adreno",
        "mali",
        "android-baseline",
    ];
    assert_in_order(&printed, &names);
    assert_in_order(
        &printed,
        &["vulkan-minimum", "16 KiB", "Sources:", "mali: Mesa's panvk"],
    );
}

#[test]
fn a_device_is_described_with_what_could_not_be_offered() {
    let (code, printed, messages) = output(&mut desk().command(&["devices", "gpu (a, b).json"]));
    assert_eq!(code, 0);
    assert_in_order(
        &printed,
        &[
            "Example (rev 2, 8 cores)",
            "24576 bytes",
            "includes forward-progress",
            "What could not be offered:",
            "maxComputeWorkGroupInvocations is 1024, not 2048",
            "geometryShader",
            "VK_EXT_mesh_shader",
            "ASTC_4x4_UNORM_BLOCK",
        ],
    );
    assert_has(
        &messages,
        &["warning: ", "picks another: VP_EXAMPLE_0_wide"],
    );
}

#[test]
fn a_sweep_crosses_devices_with_sizes_and_says_which_runs_had_a_finding() {
    let desk = desk();
    let app = "./hornito script size.tcf";
    let (code, printed, messages) =
        shell(&desk, "--device mali,amd,default --sarif log.sarif", app);
    assert_eq!(code, 1);
    assert_in_order(&printed, &["= 16", "= 64", "= 32"]);
    assert_in_order(
        &messages,
        &[
            "run 2 of 3: device amd\n",
            "  mali     ok ",
            "  amd      failed ",
            "(on amd)",
        ],
    );
    let log: Value = serde_json::from_str(&desk.read("log.sarif")).unwrap();
    assert_eq!(
        log["runs"][0]["results"][0]["properties"]["devices"],
        json!(["amd"])
    );

    let (_, printed, messages) =
        shell(&desk, "--device mali,amd --subgroup-size 8,64 --check", app);
    assert_in_order(&printed, &["= 8", "= 64", "= 8", "= 64"]);
    assert_has(
        &messages,
        &[
            "run 3 of 4: device amd, subgroup size 8\n",
            "(on mali at subgroup size 64, amd at subgroup size 64)",
        ],
    );
}

#[test]
fn a_list_in_the_environment_sweeps_and_its_paths_survive_a_change_of_directory() {
    let desk = desk();
    let app = "mkdir -p below; cd below; env -u PWD ../hornito script ../size.tcf --check none";
    let list = format!("gpu (a, b).json#{FIRST_PROFILE},gpu (a, b).json#VP_EXAMPLE_0_wide,mali");
    let mut command = desk.command(&["run", "--", "sh", "-c", app]);
    let (code, printed, messages) = output(command.env("HORNITO_DEVICE", list));
    assert_eq!(code, 0, "{messages}");
    assert_in_order(&printed, &["= 8", "= 64", "= 16"]);

    // Without the command, a process that has moved still has the shell's PWD.
    let mut moved = desk.command(&["script", "../size.tcf"]);
    moved
        .current_dir(desk.path("below"))
        .env("PWD", desk.path(""));
    assert_has(
        &output(moved.env("HORNITO_DEVICE", "gpu (a, b).json")).1,
        &["= 8"],
    );
}

#[test]
fn a_device_that_cannot_be_used_stops_the_command_before_any_run() {
    let desk = desk();
    desk.write(
        "bad.json",
        desk.read("gpu (a, b).json").replace("24576", "[]"),
    );
    for (line, cause) in [
        ("run --device nvidia,voodoo echo ran", "`voodoo` is neither"),
        ("run --device nvidia,bad.json echo ran", "bad.json:19:"),
        ("run --device , echo ran", "has no device"),
        ("run --device amd,mali --debug echo ran", "one device"),
        ("script size.tcf --device bad.json", "bad.json:19:"),
        ("script size.tcf --device amd,mali", "is a list"),
        ("devices bad.json", "bad.json:19:"),
    ] {
        let (code, printed, message) = desk.run(line);
        assert_eq!((code, printed.as_str()), (1, ""), "{line}");
        assert_has(&message, &[cause]);
    }
}

#[test]
fn same_output_fails_a_sweep_whose_results_differ() {
    let desk = desk();
    let run = |options: &str, app| shell(&desk, &format!("{options} --same-output"), app);
    let differing = "./hornito script size.tcf";
    for sweep in ["--device nvidia,mali", "--subgroup-size 8,16"] {
        assert_eq!(shell(&desk, sweep, differing).0, 0);
        let (code, _, messages) = run(&format!("{sweep} --sarif log.sarif"), differing);
        assert_eq!(code, 1);
        assert_has(
            &messages,
            &["differs in 1 line", "error: the runs printed different"],
        );
        assert_has(&desk.read("log.sarif"), &["printed different"]);
    }
    assert_eq!(run("--device nvidia,apple", differing).0, 0);

    let noisy = "./hornito script clean.tcf; echo took $$ ms
        case $HORNITO_DEVICE in mali) echo 'on Hornito (as Arm Mali-G610)';; *) echo on Hornito;; esac";
    let (code, _, messages) = run("--device default,mali", noisy);
    assert_eq!(code, 0, "{messages}");

    let (code, _, messages) = run("--device amd,mali", "./hornito script clean.tcf >/dev/null");
    assert!(
        code == 0 && messages.contains("nothing to compare"),
        "{messages}"
    );
    for no_sweep in ["", "--device amd", "--subgroup-size 8,8"] {
        let (code, printed, messages) = run(no_sweep, differing);
        assert_eq!((code, printed.as_str()), (1, ""));
        assert_has(&messages, &["compares the runs of a sweep"]);
    }
}

#[test]
fn a_capture_records_its_device_and_replays_without_the_file() {
    let desk = desk();
    let top = json!({"profiles": {"Top": {"profiles": [FIRST_PROFILE]}}});
    desk.write("top.json", top.to_string());
    for (device, command) in [
        ("mali", "DEVICE mali\n"),
        ("top.json", "DEVICE \"dispatch-1.data/device-1.json#Top\"\n"),
    ] {
        _ = fs::remove_dir_all(desk.path("saved"));
        desk.run(&format!(
            "script size.tcf --device {device} --capture saved --capture-dispatch 1"
        ));
        assert_has(&desk.read("saved/dispatch-1.tcf"), &[command]);
    }
    for name in ["top.json", "gpu (a, b).json"] {
        fs::remove_file(desk.path(name)).unwrap();
    }
    let capture = desk.read("saved/dispatch-1.tcf");
    desk.write("saved/usual.tcf", capture.replace("SUBGROUP_SIZE 8", ""));
    desk.write(
        "saved/chosen.tcf",
        capture.replace("SUBGROUP_SIZE 8", "SUBGROUP_SIZE 4"),
    );
    for (line, size) in [
        ("usual.tcf", "= 8"),
        ("chosen.tcf", "= 4"),
        (
            "chosen.tcf --device saved/dispatch-1.data/device-1.json",
            "= 4",
        ),
        ("chosen.tcf --device mali", "= 16"),
        ("chosen.tcf --device default", "= 32"),
        ("chosen.tcf --device mali --subgroup-size 8", "= 8"),
    ] {
        let (code, printed, messages) = desk.run(&format!("script saved/{line}"));
        assert!(
            code == 0 && printed.contains(size),
            "{line}: {printed}{messages}"
        );
    }
}
