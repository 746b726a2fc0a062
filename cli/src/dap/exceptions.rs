//! Findings as exceptions.

use hornito_runtime::check::{Finding, printable};
use serde::Deserialize;
use serde_json::json;

use super::adapter::State;
use super::wire::{Answer, Editor, Request};
use crate::debug::session::Session;
use crate::debug::view::{self, triple};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Arguments {
    thread_id: u32,
}

/// One of a finding's sites, such as `a.comp:7: written by invocation (1,0,0) of workgroup (0,0,0)`.
fn describe(finding: &Finding, index: usize) -> String {
    let site = &finding.sites[index];
    let place = match &site.location {
        Some((file, line)) => format!("{file}:{line}"),
        None => site.instruction.clone(),
    };
    let actor = site.actor.map(|ids| {
        let [workgroup, local] = ids.map(triple);
        format!(" by invocation {local} of workgroup {workgroup}")
    });
    printable(&format!(
        "{place}: {}{}",
        site.action,
        actor.unwrap_or_default()
    ))
}

impl State {
    pub fn exception_info(&self, request: &Request, session: &Session<'_>) -> Answer {
        let Arguments { thread_id } = request.arguments()?;
        let index = self
            .finding
            .filter(|_| thread_id == self.threads.followed())
            .ok_or("This thread is not stopped at a finding.")?;
        let finding = &session.history.findings[index].finding;
        let message = printable(&finding.message);
        let sites: Vec<_> = (0..finding.sites.len())
            .map(|index| describe(finding, index))
            .collect();
        Ok(json!({
            "exceptionId": finding.kind.name(),
            "description": format!("{message}\n{}", sites.join("\n")),
            "breakMode": "always",
            "details": {
                "message": message,
                "typeName": finding.kind.name(),
                "stackTrace": view::finding_details(finding).join("\n"),
            },
        }))
    }

    /// Puts a finding into the editor's console, with a link to each of its sites.
    pub fn show_sites(&mut self, finding: &Finding, editor: &Editor) {
        editor.say(&printable(&finding.headline()));
        for (index, site) in finding.sites.iter().enumerate() {
            let line = site.location.as_ref().map(|(file, line)| (&**file, *line));
            let mut body = site.number.map_or(json!({}), |instruction| {
                self.sources.place(line, instruction, self.conventions)
            });
            body["category"] = "console".into();
            body["output"] = format!("  {}\n", describe(finding, index)).into();
            editor.event("output", body);
        }
    }
}
