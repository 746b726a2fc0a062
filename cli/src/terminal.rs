//! What the command says on standard error: messages, colour and progress.

use std::fmt::{Display, Write as _};
use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anstream::ColorChoice;
use anstyle::{AnsiColor, Style};
use clap::{Arg, ArgMatches, value_parser};
use hornito_runtime::check::Finding;
use hornito_tools::settings::Settings;

pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();
const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default().bold();
/// For headings and margins.
pub(crate) const FRAME: Style = AnsiColor::Blue.on_default().bold();

/// The wait before the first line of progress. Each later wait is twice as long, up to the longest.
const FIRST_INTERVAL: Duration = Duration::from_secs(2);
const LONGEST_INTERVAL: Duration = Duration::from_secs(60);

/// A flag that takes `auto`, `always` or `never`.
fn when(name: &'static str) -> Arg {
    Arg::new(name)
        .long(name)
        .value_name("WHEN")
        .value_parser(value_parser!(clap::ColorChoice))
        .default_value("auto")
}

pub(crate) fn color_flag() -> Arg {
    when("color")
        .global(true)
        .help("Colour the command's messages; auto means on a terminal, unless NO_COLOR is set")
}

pub(crate) fn choose_color(arguments: &ArgMatches) {
    match arguments.get_one("color") {
        Some(clap::ColorChoice::Always) => ColorChoice::Always.write_global(),
        Some(clap::ColorChoice::Never) => ColorChoice::Never.write_global(),
        _ => {}
    }
}

type Listener = Box<dyn Fn(&str) + Send + Sync>;

/// What takes the messages, if standard error does not.
static LISTENER: OnceLock<Listener> = OnceLock::new();

/// Gives all later messages to `listener`, without colours.
pub(crate) fn divert(listener: impl Fn(&str) + Send + Sync + 'static) {
    _ = LISTENER.set(Box::new(listener));
}

/// Writes a message in one piece. A closed standard error is no reason to stop.
pub(crate) fn say(message: impl Display) {
    let text = format!("hornito: {message}\n");
    match LISTENER.get() {
        Some(listener) => listener(&anstream::adapter::strip_str(&text).to_string()),
        None => _ = anstream::stderr().write_all(text.as_bytes()),
    }
}

pub(crate) fn error(message: impl Display) {
    say(format_args!("{BAD}error:{BAD:#} {message}"));
}

pub(crate) fn warn(message: impl Display) {
    say(format_args!("{DOUBTFUL}warning:{DOUBTFUL:#} {message}"));
}

/// Shows a finding, with its kind and its margins in colour.
pub(crate) fn show_finding(finding: &Finding) {
    let layout = finding.layout();
    let mut text = format!("{BAD}{}:{BAD:#} {}", layout.kind, layout.message);
    for line in layout.details {
        _ = write!(text, "\n{FRAME}{}{FRAME:#} {}", line.margin, line.text);
    }
    say(text);
}

/// Writes ascending numbers as `0-3,8`.
pub(crate) fn ranges(numbers: impl IntoIterator<Item = usize>) -> String {
    let numbers = Vec::from_iter(numbers);
    let range = |run: &[usize]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    let ranges: Vec<_> = numbers.chunk_by(|a, b| a + 1 == *b).map(range).collect();
    ranges.join(",")
}

/// Lets the runtime's warnings through, for a subcommand that runs shaders in this process.
pub(crate) fn start_logging(settings: &Settings) {
    _ = env_logger::Builder::new()
        .filter_level(log::LevelFilter::Warn)
        .parse_filters(&settings.log)
        .format(|_, record| {
            let message = record.args();
            match record.level() {
                log::Level::Error => error(message),
                log::Level::Warn => warn(message),
                level => say(format_args!("{}: {message}", level.as_str().to_lowercase())),
            }
            Ok(())
        })
        .try_init();
}

pub(crate) fn progress_flag() -> Arg {
    when("progress").help("Say now and then how long work is going; auto means on a terminal")
}

/// Whether to show progress. Unless it is asked for, only work that `is_slow` gets any.
pub(crate) fn wants_progress(arguments: &ArgMatches, is_slow: bool) -> bool {
    match arguments.get_one("progress") {
        Some(clap::ColorChoice::Auto) => is_slow && io::stderr().is_terminal(),
        choice => choice == Some(&clap::ColorChoice::Always),
    }
}

/// Does `work`, and meanwhile shows its `state` at growing intervals if `is_shown`.
///
/// Each state is a line of its own. An app's output shares the terminal, and a line that was
/// redrawn would overwrite it.
pub(crate) fn with_progress<T>(
    is_shown: bool,
    state: impl Fn() -> String + Send,
    work: impl FnOnce() -> T,
) -> T {
    let start = Instant::now();
    // Nothing is sent. The channel closes when the work ends, or panics.
    let (running, ended) = mpsc::channel::<()>();
    thread::scope(|scope| {
        scope.spawn(move || {
            let mut interval = FIRST_INTERVAL;
            while is_shown && ended.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                let seconds = start.elapsed().as_secs();
                say(format_args!(
                    "{FRAME}after {seconds} s:{FRAME:#} {}",
                    state()
                ));
                interval = LONGEST_INTERVAL.min(2 * interval);
            }
        });
        let _running = running;
        work()
    })
}
