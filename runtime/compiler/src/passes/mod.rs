//! Passes from IR to IR. Those named `opt_*` only make a shader faster; those named `lower_*`
//! always run. Those named `check_*` insert the checker's probes, and run only when it is on.
//!
//! [`optimize`] runs once for a shader. [`specialize`] runs for each way of packing workgroups into
//! a batch, since that decides which values are uniform.
//! `HORNITO_LOG=hornito_compiler::passes=trace` prints every step.

mod check_accesses;
mod check_bounds;
mod check_choices;
mod check_non_finite;
mod check_plan;
mod check_progress;
mod check_pushes;
mod check_values;
mod check_write_backs;
mod lower_access;
mod lower_loop_exits;
mod lower_packing;
mod lower_undefined;
mod observe;
mod opt_addressing;
mod opt_dead_code;
mod opt_divide;
mod opt_flatten;
mod opt_group;
mod opt_hoist;
mod opt_images;
mod opt_promote;
mod opt_reassociate;
mod opt_small_arrays;
mod opt_tables;
mod opt_unroll;
mod rewrite;
mod ssa;
#[cfg(test)]
mod tests;

use hornito_base::options::{Kind as Check, ShaderOptions};
use hornito_base::{Error, Result};
use hornito_ir as ir;
use hornito_ir::{
    Builder, Function, ImageCall, Inst, Kind, Packing, Specialized, Uniformity, Value, Values,
    Verified,
};
use hornito_spirv::Module;

pub use self::check_pushes::push_words_read;
pub use self::opt_images::image_keys;
pub use self::opt_tables::table_variables;
use self::rewrite::simplify;

/// Unrolling makes indices constant, which lets arrays become values, which makes more loop bounds
/// constant.
const UNROLL_ROUNDS: usize = 3;

/// Runs a pass and logs the IR. A debug build also verifies it.
macro_rules! run {
    ($function:expr, $($pass:ident)::+ $(, $arg:expr)*) => {{
        let result = $($pass)::+($function $(, $arg)*);
        after(stringify!($($pass)::+), $function);
        result
    }};
}

fn after(pass: &str, function: &Function) {
    log::trace!("after {pass}:\n{function}");
    debug_assert!(
        ir::verify(function).is_ok(),
        "{pass} broke the IR: {:?}\n{function}",
        ir::verify(function)
    );
}

/// Whether `inst` loads or stores a variable that lowering has made for cooperative matrices.
fn accesses_staging(function: &Function, inst: &Inst) -> bool {
    let (Kind::Load(access) | Kind::Store(access)) = inst.kind else {
        return false;
    };
    function
        .context
        .is_staging(access.space, function.constant(inst.args[0]))
}

/// Completes the hooks of an observer that sees every event.
pub fn hook_events(function: &mut Function, module: &Module) {
    run!(function, observe::run, module);
}

/// [`optimize`], between the passes that checks, printing and a seed need.
pub fn prepare(function: &mut Function, module: &Module, options: &ShaderOptions) -> Result<()> {
    if options.checks.any() {
        if options.checks.follows_buffers() {
            run!(function, check_write_backs::run);
        }
        if options.checks.has(Check::NonFinite) {
            run!(function, check_non_finite::follow);
        }
        let possible_bits = run!(function, check_bounds::run, module, options.checks);
        run!(function, opt_dead_code::run);
        run!(function, opt_promote::run);
        run!(function, opt_dead_code::run);
        run!(
            function,
            check_values::run,
            module,
            options.checks,
            possible_bits
        );
        if options.checks.has(Check::ForwardProgress) {
            run!(function, check_progress::run);
        }
        if options.checks.has(Check::NonFinite) {
            run!(function, check_non_finite::finish);
        }
    }
    optimize(function, options.optimize)?;
    if options.checks.any() || module.prints() {
        run!(function, check_plan::run);
        run!(function, opt_dead_code::run);
    }
    if let Some(seed) = options.seed {
        run!(function, lower_undefined::run, seed);
    }
    Ok(())
}

/// Runs the passes that do not depend on the packing. Unless `enabled`, it runs only those that the
/// engine needs.
pub fn optimize(function: &mut Function, enabled: bool) -> Result<()> {
    after("lowering", function);
    if enabled {
        run!(function, opt_dead_code::run);
        promote_and_simplify(function);
        if run!(function, opt_tables::run) {
            run!(function, simplify);
        }
        for _ in 0..UNROLL_ROUNDS {
            if !run!(function, opt_unroll::run)? {
                break;
            }
            promote_and_simplify(function);
        }
        if run!(function, opt_small_arrays::run) {
            promote_and_simplify(function);
        }
        // The second round reaches conditionals that the first has made innermost.
        if run!(function, opt_flatten::run) {
            run!(function, opt_flatten::run);
        }
    }
    run!(function, lower_access::run);
    run!(function, opt_dead_code::run);
    Ok(())
}

fn promote_and_simplify(function: &mut Function) {
    // An index that is read from a variable is constant only once that variable is gone.
    for _ in 0..2 {
        if !run!(function, opt_promote::run) {
            break;
        }
        run!(function, simplify);
    }
    run!(function, opt_dead_code::run);
}

/// Emits ordinary code for an image instruction with these operands, and gives its results. It
/// gives `None` to leave the instruction as it is.
pub type SpellOut<'a> = &'a dyn Fn(&mut Builder, ImageCall, &[Value]) -> Option<Values>;

/// Fits an optimised function to the descriptors that [`image_keys`] names, which `spell_out`
/// knows.
pub fn fit_to_images(function: &mut Function, spell_out: SpellOut<'_>) {
    run!(function, opt_images::run, spell_out);
    run!(function, opt_dead_code::run);
}

/// Makes an optimised function ready for the engine, for one way of packing workgroups.
pub fn specialize(mut function: Function, packing: Packing, enabled: bool) -> Result<Verified> {
    let uniformity = fit_to_packing(&mut function, packing, enabled)?;
    Verified::new(Specialized {
        function,
        packing,
        uniformity,
    })
    .map_err(|fault| Error::Internal(format!("after optimisation, {}", fault.problem)))
}

fn fit_to_packing(function: &mut Function, packing: Packing, enabled: bool) -> Result<Uniformity> {
    run!(function, lower_packing::run, packing);
    if enabled {
        run!(function, lower_loop_exits::run)?;
        let mut uniformity = Uniformity::new(function, packing);
        if run!(function, opt_divide::run, &uniformity) {
            run!(function, lower_loop_exits::run)?;
            uniformity = Uniformity::new(function, packing);
        }
        run!(function, opt_reassociate::run, &uniformity);
        run!(function, opt_group::widen);
        run!(function, opt_hoist::run);
        run!(function, simplify);
        run!(function, opt_dead_code::run);
        run!(function, opt_hoist::run);
    }
    run!(function, lower_loop_exits::run)?;
    let mut uniformity = Uniformity::new(function, packing);
    if enabled {
        // Accesses now rely on their bases being uniform, which a second analysis might give up on.
        run!(function, opt_addressing::run, &uniformity);
        run!(function, opt_group::gather);
        run!(function, opt_dead_code::run);
        uniformity.extend(function, packing);
    }
    Ok(uniformity)
}
