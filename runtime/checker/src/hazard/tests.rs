//! What the driver's cases cannot set up: a choice of which queue runs first, and a full footprint.

use hornito_base::options::Kind;

use super::footprint::PAGE;
use super::*;

/// Runs a copy that touches `addresses`. Each queue has one submission, of the queue's own number.
fn run(hazards: &mut Hazards, queue: usize, mode: Mode, addresses: Range<u64>) -> Vec<String> {
    let mut footprint = Footprint::default();
    footprint.add(addresses, mode, None);
    let command = Command {
        name: format!("copy {queue}"),
        queue,
        submission: queue as u64,
        stage: Stages::COPY,
    };
    hazards
        .add(command, footprint)
        .into_iter()
        .map(|finding| finding.message)
        .collect()
}

#[test]
fn a_conflict_between_queues_reads_the_same_whichever_ran_first() {
    for order in [
        [(0, Mode::Write), (1, Mode::Read)],
        [(1, Mode::Read), (0, Mode::Write)],
    ] {
        let mut hazards = Hazards::default();
        let messages = order
            .map(|(queue, mode)| run(&mut hazards, queue, mode, 0..4))
            .concat();
        assert_eq!(messages.len(), 1);
        assert!(
            messages[0].starts_with("copy 1 reads bytes that copy 0 wrote, on another queue"),
            "{messages:?}"
        );
    }
}

#[test]
fn a_read_on_one_queue_does_not_hide_that_on_another() {
    let mut hazards = Hazards::default();
    run(&mut hazards, 0, Mode::Read, 0..4);
    run(&mut hazards, 1, Mode::Read, 0..4);
    let second_read = hazards.signal(1, Stages::all());
    hazards.wait(2, Stages::all(), &second_read);
    let messages = run(&mut hazards, 2, Mode::Write, 0..4);
    assert_eq!(messages.len(), 1);
    assert!(
        messages[0].starts_with("copy 2 writes bytes that copy 0 read"),
        "{messages:?}"
    );
}

#[test]
fn retiring_forgets_the_commands_that_are_complete_and_no_others() {
    let mut hazards = Hazards::default();
    run(&mut hazards, 0, Mode::Write, 0..4);
    let complete = hazards.signal(0, Stages::all());
    run(&mut hazards, 0, Mode::Write, 4..8);
    hazards.retire(&complete);
    assert_eq!(hazards.accesses.iter().count(), 1);
    assert_eq!(run(&mut hazards, 1, Mode::Read, 4..8).len(), 1);
}

#[test]
fn a_command_whose_footprint_is_full_is_reported_as_unchecked() {
    let mut footprint = Footprint::default();
    (0..1000).for_each(|page| footprint.add(page * PAGE..page * PAGE + page + 1, Mode::Read, None));
    let command = Command {
        name: "dispatch 7".into(),
        queue: 0,
        submission: 0,
        stage: Stages::COMPUTE,
    };
    let findings = Hazards::default().add(command, footprint);
    assert_eq!(findings.len(), 1);
    assert_eq!(findings[0].kind, Kind::Unchecked);
    assert!(
        findings[0]
            .message
            .contains("dispatch 7 were not checked for missing barriers")
    );
}
