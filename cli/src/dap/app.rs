//! The processes of a launched app: their output goes to the editor, and they end with the session.

use std::io::{self, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use hornito_system::child::ProcessTree;

use super::wire::{Editor, Output, lock};
use crate::terminal;

/// How long to wait for the rest of the output. A daemon that has escaped never closes its pipe.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct App {
    processes: Mutex<Option<ProcessTree>>,
    /// Nothing is sent. The channel closes when all the output has been passed on.
    relays: Mutex<Option<Receiver<()>>>,
}

impl App {
    /// Keeps the app from the adapter's own input and output, which carry the protocol.
    pub fn prepare(app: &mut Command) {
        app.stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        ProcessTree::prepare(app);
    }

    pub fn adopt(&self, app: &mut Child, editor: &Arc<Editor>) {
        match ProcessTree::of(app) {
            Ok(processes) => *lock(&self.processes) = Some(processes),
            Err(error) => {
                terminal::error(format_args!(
                    "cannot keep track of the app's processes: {error}"
                ));
                _ = app.kill();
            }
        }
        let (running, relays) = mpsc::channel();
        relay(
            app.stdout.take(),
            Output::new(editor.clone(), "stdout"),
            running.clone(),
        );
        relay(
            app.stderr.take(),
            Output::new(editor.clone(), "stderr"),
            running,
        );
        *lock(&self.relays) = Some(relays);
    }

    /// Ends the app, and every process that it has started.
    pub fn kill(&self) {
        if let Some(processes) = lock(&self.processes).take() {
            processes.kill();
        }
    }

    /// Ends what the app has left behind, and passes on the rest of its output.
    pub fn release(&self) {
        self.kill();
        if let Some(relays) = lock(&self.relays).take() {
            _ = relays.recv_timeout(GRACE);
        }
    }
}

fn relay(pipe: Option<impl Read + Send + 'static>, mut output: Output, running: Sender<()>) {
    let Some(mut pipe) = pipe else { return };
    thread::spawn(move || {
        _ = io::copy(&mut pipe, &mut output);
        _ = output.flush();
        drop(running);
    });
}
