//! Times modules of two sizes from their text to their first result, and modules past the limits to
//! their refusal. Arguments choose rows by part of their names, and `refused` chooses all those
//! past the limits.

#[path = "../tests/limits/meter.rs"]
mod meter;
#[path = "../tests/limits/shapes.rs"]
mod shapes;

use std::sync::Arc;
use std::time::Instant;

use hornito_runtime::{Error, Module, Shader, ShaderOptions};

const SIZES: [usize; 2] = [3000, 30_000];
const ROUNDS: usize = 3;
const LONGEST: &str = "two million instructions";

/// The least seconds and the most mebibytes that `work` took.
fn cost(work: impl Fn() -> Result<(), Error> + Sync, is_accepted: bool) -> [f64; 2] {
    let round = |_| {
        let start = Instant::now();
        let (outcome, bytes) = meter::measure(&work);
        assert_eq!(outcome.is_ok(), is_accepted, "{outcome:?}");
        [
            start.elapsed().as_secs_f64(),
            bytes as f64 / f64::from(1 << 20),
        ]
    };
    (0..ROUNDS)
        .map(round)
        .fold([f64::INFINITY, 0.0], |best, it| {
            [best[0].min(it[0]), best[1].max(it[1])]
        })
}

fn main() {
    let filters: Vec<String> = std::env::args()
        .skip(1)
        .filter(|it| !it.starts_with('-'))
        .collect();
    let is_chosen = |name: &str| filters.is_empty() || filters.iter().any(|it| name.contains(it));
    let is_refusal_chosen =
        |name: &str| is_chosen(name) || filters.iter().any(|it| it == "refused");
    println!(
        "{:36}{:>8}{:>8}{:>8}{:>10}{:>8}{:>8}{:>8}",
        "", "s", "MiB", "x time", "x memory", "checked", "x time", "x mem"
    );
    for (name, shape) in shapes::SCALABLE.iter().filter(|it| is_chosen(it.0)) {
        let texts = SIZES.map(shape);
        let [[small, large], [checked_small, checked]] = [false, true].map(|is_checked| {
            texts
                .each_ref()
                .map(|text| cost(|| shapes::run(text, is_checked), true))
        });
        let [time, memory] = [0, 1].map(|at| large[at] / small[at]);
        let [checked_time, checked_memory] = [0, 1].map(|at| checked[at] / checked_small[at]);
        print!(
            "{name:36}{:8.2}{:8.0}{time:8.1}{memory:10.1}",
            large[0], large[1]
        );
        println!("{:8.2}{checked_time:8.1}{checked_memory:8.1}", checked[0]);
    }
    for (name, shape, _) in shapes::EXPLOSIVE
        .iter()
        .filter(|it| is_refusal_chosen(it.0))
    {
        let text = shape();
        show_refusal(name, || shapes::create(&text, false));
    }
    if is_refusal_chosen(LONGEST) {
        let bytes = shapes::longest_module();
        show_refusal(LONGEST, || {
            Shader::new(Arc::new(Module::parse(&bytes)?), ShaderOptions::default())
        });
    }
}

fn show_refusal(name: &str, create: impl Fn() -> Result<Shader, Error> + Sync) {
    let [seconds, mebibytes] = cost(|| create().map(drop), false);
    println!("{name:36}{seconds:8.2}{mebibytes:8.0}   refused");
}
