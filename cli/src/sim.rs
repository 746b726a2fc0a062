//! `hornito sim`: runs one function of a module over one wave, with the flags of LLVM's spirv-sim.
//!
//! A wave is that tool's word for a subgroup. Here it is also the whole workgroup.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, bail, ensure};
use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint, value_parser};
use hornito_runtime::check::{Inspection, printable};
use hornito_runtime::limits::SUBGROUP_SIZES;
use hornito_runtime::observe::{
    Detail, Event, Invocations, MemoryName, Notation, Observer, Outline, Scalar, Step, Watcher,
    Wave, Words,
};
use hornito_runtime::{
    AddressSpace, Dispatch, Executor, Launch, Shader, ShaderOptions, WorkerPool,
};

use hornito_tools::settings::Settings;
use hornito_tools::{Computed, Frame, State, Value};

use crate::files;
use crate::terminal::{self, ranges};

const EXAMPLES: &str = "\
Examples:
  hornito sim -i test.spvasm -f simple -w 4 -e 0,1,2,3
  spirv-dis shader.spv | hornito sim -f lane_sum -w 5 -v
  hornito sim -i shader.spv -f mix3 -w 1 -a 0.5,2,4

Without --expects the results are printed. The exit code is 1 if they are not those expected.";

pub(crate) fn command() -> Command {
    let flag = |name: &'static str, short, value: &'static str| {
        Arg::new(name).short(short).long(name).value_name(value)
    };
    let list = |name, short| {
        flag(name, short, "LIST")
            .allow_hyphen_values(true)
            .value_parser(parse_list)
    };
    let widest = SUBGROUP_SIZES.into_iter().max().unwrap_or(1);
    let input = flag("input", 'i', "FILE")
        .value_parser(value_parser!(PathBuf))
        .value_hint(ValueHint::FilePath);
    let wave =
        flag("wave", 'w', "LANES").value_parser(value_parser!(u32).range(1..=i64::from(widest)));
    let verbose = Arg::new("verbose")
        .short('v')
        .long("verbose")
        .action(ArgAction::SetTrue);
    Command::new("sim")
        .about("Run one function of a module over one wave, and compare what each lane returns")
        .arg(
            input
                .default_value("-")
                .help("SPIR-V, as assembly or binary; - is standard input"),
        )
        .arg(
            flag("function", 'f', "NAME")
                .required(true)
                .help("The function: its OpName, entry point name or %id"),
        )
        .arg(
            wave.default_value("32")
                .help(format!("The wave's width, from 1 to {widest}")),
        )
        .arg(
            list("expects", 'e')
                .help("Each lane's result, such as 1,2,3; a composite gives its scalars in order"),
        )
        .arg(
            list("arguments", 'a')
                .help("The scalars of the function's parameters, the same for every lane"),
        )
        .arg(verbose.help("Trace each instruction, with its active lanes and their values"))
        .after_help(EXAMPLES)
}

fn parse_list(text: &str) -> Result<Vec<String>, String> {
    let item = |item: &str| match Scalar::parse(item) {
        Some(_) => Ok(item.to_owned()),
        None if item.is_empty() => Err("a value is missing from the comma-separated list".into()),
        None => Err(format!("`{item}` is not a number, true or false")),
    };
    text.split(',').map(str::trim).map(item).collect()
}

pub(crate) fn run(arguments: &ArgMatches) -> Result<ExitCode> {
    let list = |name| arguments.get_one::<Vec<String>>(name);
    let function: &String = arguments.get_one("function").expect("clap requires it");
    let width: u32 = *arguments.get_one("wave").expect("it has a default");
    let settings = Settings::get();
    settings.validate().map_err(anyhow::Error::msg)?;
    terminal::start_logging(settings);
    let module = files::read_module(
        arguments
            .get_one::<PathBuf>("input")
            .expect("it has a default"),
    )?;
    let wave = Wave {
        function: function.clone(),
        width,
        arguments: list("arguments").cloned().unwrap_or_default(),
    };
    let options = ShaderOptions {
        vectors: settings.vectors,
        ..ShaderOptions::default()
    };
    let shader = Shader::for_wave(module.into(), options, wave)?;
    for binding in shader.bindings() {
        terminal::warn(format_args!(
            "nothing is bound to `{}`: reads give zero",
            printable(&binding.name)
        ));
    }

    let results = vec![Value::Undefined; width as usize];
    let simulator = Simulator {
        is_verbose: arguments.get_flag("verbose"),
        outcome: Mutex::new(Ok(results)),
    };
    let addresses = AddressSpace::default();
    let inspection = Inspection::new(false);
    let result = Executor::new(WorkerPool::new(1)).dispatch(&Dispatch {
        timeout: settings.timeout,
        inspection: Some(&inspection),
        observer: Some(&simulator),
        ..Dispatch::new(&shader, [1; 3], &[], &addresses)
    });
    inspection
        .finish()
        .printouts()
        .for_each(|line| terminal::say(format_args!("printf: {line}")));
    let results = simulator
        .outcome
        .into_inner()
        .unwrap_or_else(PoisonError::into_inner)?;
    result?;
    match list("expects") {
        Some(expected) => compare(function, expected, &results)?,
        None if results.iter().all(|result| *result == Value::Undefined) => {}
        None => writeln!(io::stdout(), "[{}]", show(&results))?,
    }
    Ok(ExitCode::SUCCESS)
}

fn show(values: &[Value]) -> String {
    values
        .iter()
        .map(|value| value.show(Notation::Exact))
        .collect::<Vec<_>>()
        .join(", ")
}

/// Fails unless `results`, one for each lane, have the scalars that `expected` spells.
fn compare(function: &str, expected: &[String], results: &[Value]) -> Result<()> {
    let lanes = results.len();
    let given = expected.len();
    let each = results
        .iter()
        .map(|result| result.scalars().len())
        .max()
        .unwrap_or(0);
    ensure!(
        each > 0,
        "`{function}` has returned no number to compare with --expects"
    );
    let scalars = if each > 1 {
        format!(" of {each} scalars each")
    } else {
        String::new()
    };
    ensure!(
        given == lanes * each,
        "the wave has {lanes} results{scalars}, but --expects lists {given}"
    );
    let differs = |&lane: &usize| {
        let scalars = results[lane].scalars();
        scalars.len() != each
            || !scalars
                .iter()
                .zip(&expected[lane * each..])
                .all(|(scalar, text)| scalar.is(text))
    };
    let wrong: Vec<_> = (0..lanes).filter(differs).collect();
    if wrong.is_empty() {
        return Ok(());
    }
    let lane = |scalars: &[String]| {
        if each > 1 {
            format!("{{{}}}", scalars.join(", "))
        } else {
            scalars.concat()
        }
    };
    let expected = expected
        .chunks(each)
        .map(lane)
        .collect::<Vec<_>>()
        .join(", ");
    let noun = if wrong.len() == 1 { "lane" } else { "lanes" };
    bail!(
        "the results differ in {noun} {}\n  expected [{expected}]\n  observed [{}]",
        ranges(wrong),
        show(results)
    )
}

struct Simulator {
    is_verbose: bool,
    /// What each lane has returned, unless the trace could not be written.
    outcome: Mutex<io::Result<Vec<Value>>>,
}

impl Observer for Simulator {
    fn detail(&self) -> Detail {
        Detail::Events
    }

    fn watch<'a>(&'a self, _: &'a Launch<'a>, outline: &'a Arc<Outline>) -> Box<dyn Watcher + 'a> {
        Box::new(Tracer {
            simulator: self,
            outline,
            step: None,
        })
    }
}

struct Tracer<'a> {
    simulator: &'a Simulator,
    outline: &'a Outline,
    step: Option<&'a Step>,
}

/// The width of the trace's column of active lanes.
const LANES_COLUMN: usize = 16;

/// Two spaces for each call that leads to a step.
fn indent(step: &Step) -> String {
    "  ".repeat(step.depth as usize)
}

impl Tracer<'_> {
    /// Traces the value that `id` gets in `lanes`, and keeps it if the function returns it.
    fn result(&self, step: &Step, lanes: Invocations<'_>, id: u32, words: Words<'_>) {
        let outline = self.outline;
        let is_returned = id == step.function;
        if !is_returned && !self.simulator.is_verbose {
            return;
        }
        let value = |lane| Frame::new(outline, step, &Latest(words.of(lane).collect())).result(id);
        let values: Vec<_> = lanes.iter().map(value).collect();
        if is_returned || outline.steps().iter().any(|step| step.result == id) {
            let name = if is_returned {
                "returns".into()
            } else {
                format!("{} =", outline.id_name(id))
            };
            let margin = " ".repeat(LANES_COLUMN + 5) + &indent(step);
            self.trace(|| format!("{margin}{name} [{}]", show(&values)));
        }
        if is_returned && let Ok(Ok(results)) = self.simulator.outcome.lock().as_deref_mut() {
            for (lane, value) in lanes.iter().zip(values) {
                results[lane] = value;
            }
        }
    }

    fn trace(&self, line: impl FnOnce() -> String) {
        if self.simulator.is_verbose
            && let Err(error) = writeln!(io::stdout(), "{}", printable(&line()))
        {
            *self
                .simulator
                .outcome
                .lock()
                .unwrap_or_else(PoisonError::into_inner) = Err(error);
        }
    }
}

impl Watcher for Tracer<'_> {
    fn event(&mut self, _: [u32; 3], lanes: Invocations<'_>, event: Event<'_>) {
        match (event, self.step) {
            (Event::Step(step), _) => {
                self.step = Some(&self.outline.steps()[step.number as usize]);
                self.trace(|| {
                    let lanes = format!("lanes {}", ranges(lanes.iter()));
                    let instruction = self.outline.disassemble(step.instruction);
                    format!("{lanes:<LANES_COLUMN$} {}{instruction}", indent(step))
                });
            }
            (Event::Result { id, words }, Some(step)) => self.result(step, lanes, id, words),
            _ => {}
        }
    }

    fn must_stop(&self) -> bool {
        self.simulator
            .outcome
            .lock()
            .is_ok_and(|outcome| outcome.is_err())
    }
}

/// The one value that a lane has just made.
struct Latest(Vec<u32>);

impl State for Latest {
    fn result(&self, _: u32) -> Option<Computed<'_>> {
        Some(Computed {
            time: 0,
            words: &self.0,
        })
    }

    fn read(&self, _: MemoryName, _: u32, _: u8) -> Option<u64> {
        None
    }

    fn size(&self, _: MemoryName) -> u64 {
        0
    }
}
