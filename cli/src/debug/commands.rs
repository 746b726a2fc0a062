//! The debugger's commands: their names, their help and their arguments.

use hornito_runtime::observe::{Notation, Scalar};
use hornito_tools::Expression;

use super::breakpoints::{Breakpoint, Breakpoints, Location};
use super::motion::Stride;
use super::prompt::say;
use super::session::{Ending, Reply, Session};
use super::view::triple;

pub(crate) struct Command {
    /// The first is the one that `help` gives.
    pub names: &'static [&'static str],
    usage: &'static str,
    help: &'static str,
    /// Whether an empty line does it again.
    pub repeats: bool,
    /// Is given what follows the name. An empty error stands for the usage.
    run: fn(&mut Session<'_>, &str) -> Reply,
}

const fn command(
    names: &'static [&'static str],
    usage: &'static str,
    help: &'static str,
    run: fn(&mut Session<'_>, &str) -> Reply,
) -> Command {
    Command {
        names,
        usage,
        help,
        repeats: false,
        run,
    }
}

impl Command {
    const fn repeating(self) -> Self {
        Self {
            repeats: true,
            ..self
        }
    }
}

#[rustfmt::skip]
pub(crate) const COMMANDS: &[Command] = &[
    command(&["step", "s"], "[N]", "Run one source line, or one instruction if the module has no lines",
        |session, text| session.step_by(Stride::Line, true, count(text)?)).repeating(),
    command(&["next", "n"], "[N]", "The same, over calls",
        |session, text| session.step_by(Stride::Line, false, count(text)?)).repeating(),
    command(&["stepi", "si"], "[N]", "Run one SPIR-V instruction",
        |session, text| session.step_by(Stride::Instruction, true, count(text)?)).repeating(),
    command(&["nexti", "ni"], "[N]", "The same, over calls",
        |session, text| session.step_by(Stride::Instruction, false, count(text)?)).repeating(),
    command(&["finish", "fin"], "", "Run until the selected function returns",
        |session, text| nothing(text).and_then(|()| session.finish())).repeating(),
    command(&["until", "u", "advance"], "LOCATION", "Run this invocation until it gets there",
        |session, text| session.advance(&location(session, text)?)).repeating(),
    command(&["continue", "c"], "", "Run to the next breakpoint, finding or dispatch",
        |session, text| nothing(text).and_then(|()| session.resume())).repeating(),
    command(&["run", "r"], "", "The same, without stopping when a dispatch starts", run),
    command(&["back", "rs", "reverse-step"], "[N]", "Undo a step",
        |session, text| session.step_back(Some(Stride::Line), count(text)?)).repeating(),
    command(&["backi", "rsi", "reverse-stepi"], "[N]", "Undo an instruction",
        |session, text| session.step_back(Some(Stride::Instruction), count(text)?)).repeating(),
    command(&["rewind", "rc", "reverse-continue"], "", "Go back to this invocation's last breakpoint, or its start",
        |session, text| nothing(text).and_then(|()| session.step_back(None, 1))).repeating(),
    command(&["break", "b"], "LOCATION [for X [Y [Z]]] [if CONDITION]", "Stop there, perhaps for one global ID alone",
        set_breakpoint),
    command(&["breakpoint", "bp"], "list | delete N | clear", "List or remove breakpoints", manage_breakpoints),
    command(&["delete", "d"], "[N]", "Remove a breakpoint, or all",
        |session, text| manage_breakpoints(session, &if text.is_empty() { "clear".into() } else { format!("delete {text}") })),
    command(&["switch", "sw"], "X [Y [Z]] | local X [Y [Z]] | workgroup X [Y [Z]] | lane N",
        "Follow another invocation", switch),
    command(&["print", "p"], "%<id> | EXPRESSION", "Show a value; print/x in hex, /e exactly, /s across the subgroup, /w the workgroup",
        print),
    command(&["lanes"], "[EXPRESSION]", "Show which lanes of the subgroup are active, or a value in each",
        |session, text| if text.is_empty() { session.show_lanes() } else { print(session, &format!("/s {text}")) }),
    command(&["locals"], "", "Show the function's variables",
        |session, text| nothing(text).and_then(|()| session.show_variables(true))),
    command(&["globals"], "", "Show buffers, shared variables, built-ins and named constants",
        |session, text| nothing(text).and_then(|()| session.show_variables(false))),
    command(&["whatis", "ptype"], "EXPRESSION", "Show a type", whatis),
    command(&["x", "memory"], "[/COUNT FORMAT] EXPRESSION", "Show memory from there: x hex words, u, d, f, h halves, b bytes, g 64 bits",
        examine),
    command(&["writes"], "EXPRESSION", "List who in this workgroup writes it, earlier and later",
        |session, text| session.show_writes(something(text)?)),
    command(&["backtrace", "bt", "where"], "", "Show the calls that lead here",
        |session, text| nothing(text).and_then(|()| session.backtrace())),
    command(&["frame", "f"], "[N]", "Select a frame of the backtrace, or show where this is again",
        |session, text| select_frame(session, if text.is_empty() { Some(session.frame) } else { Some(number(text)? as usize) })),
    command(&["up"], "[N]", "Select the caller",
        |session, text| select_frame(session, session.frame.checked_add(count(text)? as usize))).repeating(),
    command(&["down"], "[N]", "Select the callee",
        |session, text| select_frame(session, session.frame.checked_sub(count(text)? as usize))).repeating(),
    command(&["list", "l"], "[LOCATION]", "Show the source", list),
    command(&["disassemble", "disas"], "", "Show the function's instructions", disassemble),
    command(&["finding", "findings"], "[N]", "List the findings so far, or go back to one", finding),
    command(&["info", "i"], "locals | globals | breakpoints | lanes | findings | dispatch", "Show those", info),
    command(&["help", "h", "?"], "[COMMAND]", "Show this", help),
    command(&["quit", "q", "exit"], "", "Leave, without running the rest of the script",
        |_, text| nothing(text).map(|()| Some(Ending::Quit))),
];

const TERMS: &str = "
A LOCATION is a line, file:line, a function or a %id.
An EXPRESSION is a variable, a %id or a number, with .member, .xy, [index] or [start..end] after it, or * before a pointer.
It may have the operators of GLSL, conversions such as uint(x), and built-in ids such as gl_GlobalInvocationID.
A CONDITION is an expression that is true or false, as in: i % 4 == 0 && sum > 0.5";

/// Splits a line into the name of its command and the rest.
fn split(line: &str) -> (&str, &str) {
    let end = line.find(|letter: char| letter.is_whitespace() || letter == '/');
    let (name, rest) = line.split_at(end.unwrap_or(line.len()));
    (name, rest.trim())
}

/// The command that a line starts with.
pub(crate) fn find(line: &str) -> Result<&'static Command, String> {
    let (name, _) = split(line);
    let command = COMMANDS
        .iter()
        .find(|command| command.names.contains(&name));
    command.ok_or_else(|| format!("Unknown command '{name}': `help` lists the commands."))
}

pub(crate) fn carry_out(session: &mut Session<'_>, line: &str) -> Reply {
    let command = find(line)?;
    let (_, arguments) = split(line);
    (command.run)(session, arguments).map_err(|problem| {
        if problem.is_empty() {
            usage(command)
        } else {
            problem
        }
    })
}

fn usage(command: &Command) -> String {
    format!("Usage: {} {}", command.names[0], command.usage)
        .trim_end()
        .into()
}

/// Accepts no arguments. Here and below, an empty error stands for the command's usage.
fn nothing(text: &str) -> Result<(), String> {
    text.is_empty().then_some(()).ok_or_else(String::new)
}

fn something(text: &str) -> Result<&str, String> {
    Some(text)
        .filter(|text| !text.is_empty())
        .ok_or_else(String::new)
}

fn number(text: &str) -> Result<u32, String> {
    text.parse().map_err(|_| String::new())
}

fn count(text: &str) -> Result<u32, String> {
    if text.is_empty() { Ok(1) } else { number(text) }
}

/// Splits off the first word.
fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace)
        .map_or((text, ""), |(word, rest)| (word, rest.trim()))
}

/// Reads one to three numbers. They may be written as a finding writes them.
fn id(text: &str, what: &str) -> Result<[u32; 3], String> {
    let words: Vec<_> = text
        .split([' ', '\t', ',', '(', ')'])
        .filter(|word| !word.is_empty())
        .collect();
    let mut id = [0; 3];
    if !(1..=3).contains(&words.len()) {
        return Err(String::new());
    }
    for (axis, word) in id.iter_mut().zip(words) {
        *axis = word
            .parse()
            .map_err(|_| format!("Invalid {what} ID '{word}'."))?;
    }
    Ok(id)
}

fn location(session: &Session<'_>, text: &str) -> Result<Location, String> {
    Location::parse(
        something(text)?,
        &session.outline,
        session.selected_step().ok(),
    )
}

fn run(session: &mut Session<'_>, text: &str) -> Reply {
    nothing(text)?;
    session.debugger.is_running = true;
    session.resume()
}

fn set_breakpoint(session: &mut Session<'_>, text: &str) -> Reply {
    let (text, condition) = text
        .split_once(" if ")
        .map_or((text, None), |(text, rest)| {
            (text, Some(rest.trim().to_owned()))
        });
    let (text, who) = text
        .split_once(" for ")
        .map_or((text, None), |(text, rest)| (text, Some(rest)));
    let location = location(session, text.trim())?;
    let who = who.map(|who| id(who, "global")).transpose()?;
    if matches!(&location, Location::Function(name) if name.contains(char::is_whitespace)) {
        return Err(String::new());
    }
    condition.as_deref().map(Expression::parse).transpose()?;
    let breakpoints = &mut session.debugger.breakpoints;
    let number = breakpoints.next_number();
    let place = location.to_string();
    let is_on_id = matches!(location, Location::Id { .. });
    let breakpoint = Breakpoint {
        number,
        location,
        invocation: who,
        condition,
        effect: Default::default(),
    };
    if !breakpoints.add(&session.outline, breakpoint) {
        say!("Breakpoint {number} waits for a later dispatch: this shader has no code at {place}.");
    } else if is_on_id {
        say!("Breakpoint {number} set for result ID {place}");
    } else {
        say!("Breakpoint {number} set at {place}");
    }
    Ok(None)
}

fn manage_breakpoints(session: &mut Session<'_>, text: &str) -> Reply {
    let breakpoints = &mut session.debugger.breakpoints;
    match first_word(text) {
        ("list", "") => list_breakpoints(breakpoints),
        ("clear", "") => {
            breakpoints.retain(|_| false);
            say!("All breakpoints cleared.");
        }
        ("delete", "") => return Err("Usage: breakpoint delete N".into()),
        ("delete", words) => {
            for word in words.split_whitespace() {
                let number = word
                    .parse::<u32>()
                    .ok()
                    .filter(|&number| breakpoints.iter().any(|it| it.number == number))
                    .ok_or_else(|| format!("Invalid breakpoint ID '{word}'."))?;
                breakpoints.retain(|breakpoint| breakpoint.number != number);
                say!("Breakpoint {number} deleted.");
            }
        }
        _ => return Err(String::new()),
    }
    Ok(None)
}

fn list_breakpoints(breakpoints: &Breakpoints) {
    if breakpoints.iter().next().is_none() {
        say!("No breakpoints.");
    }
    for breakpoint in breakpoints.iter() {
        let invocation = breakpoint
            .invocation
            .map(|id| format!(" for invocation {}", triple(id)))
            .unwrap_or_default();
        let condition = breakpoint
            .condition
            .as_ref()
            .map(|condition| format!(" if {condition}"))
            .unwrap_or_default();
        say!(
            "Breakpoint {}: {}{invocation}{condition}",
            breakpoint.number,
            breakpoint.location
        );
    }
}

fn switch(session: &mut Session<'_>, text: &str) -> Reply {
    let size = session.outline.workgroup_size();
    let current = session.workgroup().id;
    let (workgroup, local) = match first_word(text) {
        ("local", text) => (current, id(text, "local")?),
        ("workgroup", text) => (id(text, "workgroup")?, session.local_id(session.invocation)),
        ("lane", text) => {
            let invocation = session.subgroup().nth(number(text)? as usize);
            let lanes = session.subgroup().len();
            (
                current,
                session.local_id(
                    invocation.ok_or_else(|| format!("This subgroup has {lanes} lanes."))?,
                ),
            )
        }
        _ => {
            let global = id(text, "global")?;
            (
                [0, 1, 2].map(|axis| global[axis] / size[axis]),
                [0, 1, 2].map(|axis| global[axis] % size[axis]),
            )
        }
    };
    session.switch(workgroup, local)
}

/// Splits `/letters expression`.
fn options(text: &str) -> Result<(&str, &str), String> {
    let (letters, text) = text.strip_prefix('/').map_or(("", text), first_word);
    Ok((letters, something(text)?))
}

fn print(session: &mut Session<'_>, text: &str) -> Reply {
    let (letters, text) = options(text)?;
    let mut notation = Notation::Short;
    let mut across = None;
    for letter in letters.chars() {
        match letter {
            'x' => notation = Notation::Hexadecimal,
            'e' => notation = Notation::Exact,
            's' => across = Some((session.subgroup(), "lane")),
            'w' => across = Some((0..session.outline.invocations(), "index")),
            _ => {
                return Err(format!(
                    "Unknown option '{letter}': there are x, e, s and w."
                ));
            }
        }
    }
    match across {
        Some((invocations, noun)) => session.print_across(text, notation, invocations, noun),
        None => session.print(text, notation),
    }
}

fn whatis(session: &mut Session<'_>, text: &str) -> Reply {
    say!(
        "  {text}: {}",
        session.in_frame(|frame| frame.type_of(something(text)?))?
    );
    Ok(None)
}

fn examine(session: &mut Session<'_>, text: &str) -> Reply {
    let (letters, text) = options(text)?;
    let (digits, format) = letters.split_at(
        letters
            .find(|it: char| !it.is_ascii_digit())
            .unwrap_or(letters.len()),
    );
    let (like, notation) = match format {
        "" | "x" => (Scalar::integer_zero(32, false), Notation::Hexadecimal),
        "u" | "d" => (Scalar::integer_zero(32, format == "d"), Notation::Short),
        "f" => (Scalar::float_zero(32), Notation::Short),
        "h" => (Scalar::float_zero(16), Notation::Short),
        "b" => (Scalar::integer_zero(8, false), Notation::Hexadecimal),
        "g" => (Scalar::integer_zero(64, false), Notation::Hexadecimal),
        _ => {
            return Err(format!(
                "Unknown format '{format}': there are x, u, d, f, h, b and g."
            ));
        }
    };
    session.examine(
        text,
        if digits.is_empty() {
            8
        } else {
            number(digits)?
        },
        like,
        notation,
    )
}

fn select_frame(session: &mut Session<'_>, frame: Option<usize>) -> Reply {
    let depth = session
        .step(session.invocation)
        .map_or(0, |step| step.depth as usize);
    session.frame = frame
        .filter(|&frame| frame <= depth)
        .ok_or("There is no such frame: `backtrace` lists them.")?;
    session.show_stop();
    Ok(None)
}

fn list(session: &mut Session<'_>, text: &str) -> Reply {
    const CONTEXT: u32 = 8;
    let current = session.selected_step()?;
    let step = match text {
        "" => current,
        _ => {
            let first = location(session, text)?
                .steps(&session.outline)
                .into_iter()
                .min();
            &session.outline.steps()
                [first.ok_or_else(|| format!("This shader has no code at {text}."))? as usize]
        }
    };
    let is_shown = step.line().is_some_and(|(file, line)| {
        let mark = current
            .line()
            .and_then(|(own_file, line)| (own_file == file).then_some(line));
        session.show_source(
            file,
            line.saturating_sub(CONTEXT)..=line.saturating_add(CONTEXT),
            mark,
        )
    });
    if !is_shown {
        say!("There is no source text for this, so here are its instructions.");
        session.show_instructions(step, CONTEXT as usize);
    }
    Ok(None)
}

fn disassemble(session: &mut Session<'_>, text: &str) -> Reply {
    nothing(text)?;
    session.show_instructions(session.selected_step()?, usize::MAX);
    Ok(None)
}

fn finding(session: &mut Session<'_>, text: &str) -> Reply {
    let shown = || {
        (1..)
            .zip(&session.history.findings)
            .filter(|(_, finding)| finding.is_shown)
    };
    if !text.is_empty() {
        let number = number(text)? as usize;
        shown()
            .find(|&(shown, _)| shown == number)
            .ok_or_else(|| format!("There is no finding {number}."))?;
        session.visit_finding(number - 1);
    } else if shown().next().is_none() {
        say!("No findings so far.");
    } else {
        for (number, stop) in shown() {
            say!("Finding {number}: {}", stop.headline());
        }
    }
    Ok(None)
}

fn info(session: &mut Session<'_>, text: &str) -> Reply {
    match text {
        "locals" | "globals" | "lanes" | "findings" => carry_out(session, text),
        "breakpoints" | "break" | "b" => manage_breakpoints(session, "list"),
        "dispatch" => {
            say!(
                "Dispatch {}: {}",
                session.debugger.dispatches,
                session.describe_dispatch()
            );
            say!(
                "Following {}",
                session.describe_invocation(session.invocation)
            );
            Ok(None)
        }
        _ => Err(String::new()),
    }
}

fn help(_: &mut Session<'_>, text: &str) -> Reply {
    if text.is_empty() {
        for command in COMMANDS {
            let names = &command.names[..command.names.len().min(2)];
            say!("  {:<18} {}", names.join(", "), command.help);
        }
        TERMS.lines().for_each(|line| say!("{line}"));
        say!("`help COMMAND` gives a command's arguments.");
    } else {
        let command = find(text)?;
        say!("{}", usage(command));
        say!("{}. Names: {}.", command.help, command.names.join(", "));
    }
    Ok(None)
}
