//! Findings as the page shows them: by kind, each site with the lines around it.

use std::collections::BTreeMap;

use hornito_runtime::check::{Finding, Kind, counted};
use serde_json::Value;

use super::disassembly::Disassemblies;
use super::sources::{Link, Note, SourceFile, Sources, around, split_place};
use super::syntax::{Lexer, Token};
use crate::findings::{Findings, ReportLine, text};

/// The most characters of a line that a finding shows. A minified shader is one line, which every
/// finding would repeat.
const LONGEST_LINE: usize = 400;

/// The findings of one kind.
pub(super) struct Group {
    pub kind: String,
    pub description: &'static str,
    pub cards: Vec<Card>,
}

/// One finding.
pub(super) struct Card {
    /// Counts from 1, in the page's order.
    pub number: usize,
    pub message: String,
    pub sites: Vec<Site>,
    /// What else is known, as phrases.
    pub facts: Vec<String>,
    pub advice: Option<&'static str>,
}

pub(super) struct Site {
    /// The file and line, or else the instruction or command.
    pub place: String,
    pub link: Option<Link>,
    /// Who did what here.
    pub action: String,
    pub excerpt: Vec<ExcerptLine>,
    pub callers: Vec<Caller>,
}

pub(super) struct ExcerptLine {
    /// An instruction has none.
    pub number: Option<u32>,
    pub tokens: Vec<Token>,
    pub is_site: bool,
}

pub(super) struct Caller {
    pub place: String,
    pub link: Option<Link>,
}

/// Also notes each site on its line in `sources`. There were so many different `runs`.
pub(super) fn groups(findings: &Findings, runs: usize, sources: &mut Sources) -> Vec<Group> {
    let mut by_kind: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for finding in &findings.all {
        let name = text(&finding.json["kind"]);
        by_kind
            .entry((Kind::named(name), name))
            .or_default()
            .push(finding);
    }
    let mut writer = CardWriter {
        sources,
        runs,
        cards: 0,
        disassemblies: Disassemblies::default(),
    };
    let groups = by_kind.into_iter().map(|((kind, name), findings)| Group {
        kind: name.into(),
        description: kind.map_or("", Kind::description),
        cards: findings.into_iter().map(|it| writer.card(it)).collect(),
    });
    groups.collect()
}

struct CardWriter<'a> {
    sources: &'a mut Sources,
    runs: usize,
    cards: usize,
    disassemblies: Disassemblies,
}

impl CardWriter<'_> {
    fn card(&mut self, finding: &ReportLine) -> Card {
        self.cards += 1;
        let json = &finding.json;
        let module = text(&json["module"]);
        let mut sites: Vec<_> = finding
            .sites()
            .iter()
            .map(|it| self.site(module, it))
            .collect();
        // A line that races with itself is shown once, below both of its accesses.
        if let [first, second, ..] = &mut sites[..]
            && first.link.is_some()
            && first.link == second.link
        {
            first.excerpt.clear();
        }
        let links: Vec<_> = sites.iter().filter_map(|site| site.link.as_ref()).collect();
        for site in &sites {
            let Some(link) = &site.link else { continue };
            let other_sites = links.iter().copied().filter(|&other| other != link);
            let file = &mut self.sources.files[link.file];
            file.findings.insert(self.cards);
            file.line(link.line).notes.push(Note {
                finding: self.cards,
                kind: text(&json["kind"]).into(),
                text: site.action.clone(),
                other_sites: other_sites.cloned().collect(),
            });
        }
        let advice = if finding.lacks_file_name() {
            Some(Finding::HOW_TO_LABEL)
        } else if self
            .sources
            .module(module)
            .is_some_and(|it| !it.has_lines())
            && finding.sites().iter().all(|site| site["file"].is_null())
        {
            Some("the module has no source lines; compile it with `-g`, or set wgpu's `Debug` flag")
        } else {
            None
        };
        Card {
            number: self.cards,
            message: text(&json["message"]).into(),
            sites,
            facts: facts(finding, self.runs),
            advice,
        }
    }

    fn site(&mut self, module: &str, site: &Value) -> Site {
        let instruction = text(&site["instruction"]);
        let line = site["line"].as_u64().and_then(|it| u32::try_from(it).ok());
        let location = site["file"].as_str().zip(line);
        let module = location
            .zip(site["text"].as_str())
            .and_then(|((name, line), text)| self.sources.module_with(module, name, line, text))
            .unwrap_or_else(|| module.into());
        let link = match location {
            Some((name, line)) => Some(self.sources.file(&module, name).link(line)),
            None => self.disassemblies.link(self.sources, &module, instruction),
        };
        let with_text = link
            .as_ref()
            .filter(|it| self.sources.files[it.file].has_text);
        let excerpt = match with_text {
            Some(link) => lines_around(&self.sources.files[link.file], link.line),
            None => vec![ExcerptLine {
                number: None,
                tokens: cut(&Lexer::default().tokens(instruction)),
                is_site: true,
            }],
        };
        let callers = site["callers"].as_array().into_iter().flatten().map(text);
        let callers = callers.map(|place| Caller {
            place: place.into(),
            link: match split_place(place) {
                Some((name, line)) => Some(self.sources.file(&module, name).link(line)),
                None => self.disassemblies.link(self.sources, &module, place),
            },
        });
        Site {
            callers: callers.collect(),
            place: link.as_ref().map_or(instruction, |it| &it.label).into(),
            link,
            action: action(site),
            excerpt,
        }
    }
}

fn lines_around(file: &SourceFile, own: u32) -> Vec<ExcerptLine> {
    let lines = file
        .lines
        .range(around(own))
        .map(|(&number, line)| ExcerptLine {
            number: Some(number),
            tokens: cut(&line.tokens()),
            is_site: number == own,
        });
    lines.collect()
}

/// The start of a line.
pub(super) fn cut(tokens: &[Token]) -> Vec<Token> {
    let mut kept = Vec::new();
    let mut room = LONGEST_LINE;
    for token in tokens {
        let mut text: String = token.text.chars().take(room).collect();
        room -= text.chars().count();
        let is_cut = text.len() < token.text.len();
        if is_cut {
            text.push('…');
        }
        kept.push(Token { text, ..*token });
        if is_cut {
            break;
        }
    }
    kept
}

fn action(site: &Value) -> String {
    let id = |id: &Value| format!("({}, {}, {})", id[0], id[1], id[2]);
    let action = text(&site["action"]);
    if site["invocation"].is_null() {
        return action.into();
    }
    format!(
        "{action} by invocation {} of workgroup {}",
        id(&site["invocation"]),
        id(&site["workgroup"])
    )
}

fn facts(finding: &ReportLine, all_runs: usize) -> Vec<String> {
    let json = &finding.json;
    let number = |name: &str| json[name].as_u64();
    let bytes = |(size, offset)| format!("{} at offset {offset}", counted(size, "byte", "bytes"));
    let runs: Vec<_> = finding.runs.iter().map(ToString::to_string).collect();
    let runs = Some(runs.join("; ")).filter(|_| runs.len() < all_runs);
    let facts = [
        number("set").map(|set| format!("set {set}, binding {}", json["binding"])),
        number("size").zip(number("offset")).map(bytes),
        json["pipeline"]
            .as_str()
            .map(|it| format!("pipeline \"{it}\"")),
        json["module"].as_str().map(|it| format!("module {it}")),
        number("dispatch").map(|it| format!("first in dispatch {it}")),
        number("count").map(|it| format!("seen {} there", counted(it, "time", "times"))),
        runs.map(|runs| format!("only with {runs}")),
    ];
    facts.into_iter().flatten().collect()
}
