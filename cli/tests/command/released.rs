//! Files that the released version wrote or read still work. `scripts/version-1/README.md` says how
//! each was made.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use ash::vk;
use serde_json::Value;

use crate::{Desk, assert_has, fixture, library, output};

/// A desk with a copy of the released files in `old`.
fn desk() -> Desk {
    let desk = Desk::new();
    let mut copy = Command::new("cp");
    copy.arg("-R")
        .arg(fixture("version-1"))
        .arg(desk.path("old"));
    assert_eq!(output(&mut copy).0, 0);
    desk
}

/// The JSON values in a file, one after the other.
fn values(desk: &Desk, name: &str) -> Vec<Value> {
    let text = desk.read(name);
    let values = serde_json::Deserializer::from_str(&text).into_iter();
    values.map(Result::unwrap).collect()
}

/// Adds the path and the type of every member within `value`, as in `sites[].line: number`.
fn add_members(value: &Value, path: &str, members: &mut BTreeSet<String>) {
    let kind = match value {
        Value::Object(object) => {
            for (name, member) in object {
                add_members(member, &format!("{path}.{name}"), members);
            }
            "object"
        }
        Value::Array(elements) => {
            for element in elements {
                add_members(element, &format!("{path}[]"), members);
            }
            "array"
        }
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
    };
    members.insert(format!("{path}: {kind}"));
}

/// Asserts that the file `name` has every member that the released one has, with the same type.
/// A format may gain members within one version.
#[track_caller]
fn assert_keeps_members(desk: &Desk, name: &str) {
    let members = |name: &str| {
        let mut members = BTreeSet::new();
        add_members(&values(desk, name).into(), "", &mut members);
        members
    };
    let released = members(&format!("old/{name}"));
    let lost = &released - &members(name);
    assert!(lost.is_empty(), "{name} has lost {lost:?}");
}

/// A report's findings, without what differs from run to run.
fn findings(desk: &Desk, name: &str) -> Vec<Value> {
    let mut findings = values(desk, name);
    for finding in &mut findings {
        finding["process"] = 0.into();
    }
    findings
}

#[test]
fn scripts_give_the_same_results() {
    let desk = desk();
    let (code, dumps, messages) = desk.run("script old/blur.tcf");
    assert_eq!((code, dumps), (0, desk.read("old/blur.txt")), "{messages}");
}

#[test]
fn captures_replay_with_the_results_that_were_saved() {
    let desk = desk();
    for (capture, summary) in [
        ("old/dispatch-1.tcf", "1 finding in"),
        ("old/captures/everything/dispatch-1.tcf", "1 finding in"),
        ("old/captures/faults/dispatch-1.tcf", "2 findings in"),
    ] {
        let script = desk.read(capture).replace("# EXPECT ", "EXPECT ");
        assert_has(&script, &["\nEXPECT "]);
        desk.write(capture, script);
        let (code, _, messages) = desk.run(&format!("script {capture} --threads 1"));
        assert_has(&messages, &[summary]);
        assert!(code == 1 && !messages.contains("error: "), "{messages}");
    }
}

#[test]
fn reports_have_the_same_findings_and_members() {
    let desk = desk();
    desk.run("script old/faults.tcf --threads 1 --report report.jsonl --sarif report.sarif");
    assert_eq!(
        findings(&desk, "report.jsonl"),
        findings(&desk, "old/report.jsonl")
    );
    assert_keeps_members(&desk, "report.jsonl");
    assert_keeps_members(&desk, "report.sarif");
}

#[test]
fn a_released_report_is_appended_to() {
    let desk = desk();
    let before = findings(&desk, "old/report.jsonl");
    desk.run("script old/faults.tcf --threads 1 --report old/report.jsonl");
    assert_eq!(
        findings(&desk, "old/report.jsonl"),
        [&before[..], &before].concat()
    );
}

#[test]
fn suppressions_still_match() {
    let desk = desk();
    let (code, _, messages) = desk.run("script old/faults.tcf --check all");
    assert_eq!(code, 1);
    assert_has(&messages, &["2 findings in"]);
    let (code, _, messages) =
        desk.run("script old/faults.tcf --check all --suppress old/suppressions.txt");
    assert_eq!((code, messages.as_str()), (0, ""));
}

/// The unit tests of `profile` read the released raw profile.
#[test]
fn profiles_and_traces_have_the_same_counts_and_members() {
    let desk = desk();
    let (code, _, messages) =
        desk.run("script old/blur.tcf --profile trace.json --profile-data profile.jsonl");
    assert_eq!(code, 0, "{messages}");
    assert_keeps_members(&desk, "profile.jsonl");
    assert_keeps_members(&desk, "trace.json");
    let lines = |name| values(&desk, name)[0]["lines"].clone();
    assert_eq!(lines("profile.jsonl"), lines("old/profile.jsonl"));
}

#[test]
fn a_plugin_that_is_built_with_the_released_header_hears_the_same_events() {
    let desk = desk();
    // The compiler takes the header that lies beside the source.
    desk.build_plugin(&desk.path("old/plugin/journal.c"), &[]);
    let (code, journal, messages) =
        desk.run("script old/double.tcf --threads 1 --plugins plugin.so");
    let expected = desk.read("old/plugin/journal.txt");
    assert_eq!(code, 0, "{messages}");
    assert_eq!(journal.replace("old/", ""), expected);
}

/// The data starts with the header by which a driver knows its own caches.
#[test]
fn a_pipeline_cache_is_loaded_and_saved_unchanged() {
    let released = fs::read(fixture("version-1/pipeline-cache.bin")).unwrap();
    // SAFETY: the library is the driver, and its entry point has the type that it is given here.
    // Each Vulkan call gets valid arguments, and each object is destroyed before its parent.
    let saved = unsafe {
        let driver = libloading::Library::new(library()).unwrap();
        let entry = ash::Entry::from_static_fn(ash::StaticFn {
            get_instance_proc_addr: *driver.get(b"vk_icdGetInstanceProcAddr").unwrap(),
        });
        let instance = entry.create_instance(&Default::default(), None).unwrap();
        let physical_device = instance.enumerate_physical_devices().unwrap()[0];
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
        let device = instance
            .create_device(physical_device, &info, None)
            .unwrap();

        let info = vk::PipelineCacheCreateInfo::default().initial_data(&released);
        let cache = device.create_pipeline_cache(&info, None).unwrap();
        let saved = device.get_pipeline_cache_data(cache).unwrap();

        device.destroy_pipeline_cache(cache, None);
        device.destroy_device(None);
        instance.destroy_instance(None);
        saved
    };
    assert_eq!(saved, released);
}
