//! Generated shaders with hundreds of variables, past the sizes at which a compiler's analyses may
//! give up.

use crate::harness::{Case, Kernel, noise};

const SIZE: u32 = 64;

/// Statements on `v0`, `v1` and so on, which start as their numbers, and on the invocation's input
/// `x`. The model gets the variables, `x` and `src[0]`.
struct Program {
    name: &'static str,
    variables: usize,
    body: fn(usize) -> String,
    model: fn(&mut [u32], u32, u32),
}

fn each(count: usize, statement: impl Fn(usize) -> String) -> String {
    (0..count).map(statement).collect()
}

fn shift(count: usize) -> String {
    each(count - 1, |n| format!("v{n} = v{};\n", n + 1))
}

const PROGRAMS: &[Program] = &[
    // Each iteration makes one more variable differ between invocations.
    Program {
        name: "shift_register",
        variables: 300,
        body: |count| {
            format!(
                "for (uint k = 0; k < 290 + src[0] % 8; k++) {{ {} v{} = x + k; }}",
                shift(count),
                count - 1
            )
        },
        model: |v, x, first| {
            for k in 0..290 + first % 8 {
                v[0] = x.wrapping_add(k);
                v.rotate_left(1);
            }
        },
    },
    Program {
        name: "rotation",
        variables: 100,
        body: |count| {
            format!(
                "for (uint k = 0; k < x % 150; k++) {{ uint t = v0; {} v{} = t; }}",
                shift(count),
                count - 1
            )
        },
        model: |v, x, _| v.rotate_left(x as usize % 150 % v.len()),
    },
    Program {
        name: "a_case_for_each_variable",
        variables: 700,
        body: |count| {
            format!(
                "switch (x % {count}) {{ {} }}",
                each(count, |n| format!("case {n}: v{n} = x; break;\n"))
            )
        },
        model: |v, x, _| v[x as usize % v.len()] = x,
    },
    Program {
        name: "an_exit_for_each_variable",
        variables: 60,
        body: |count| {
            format!(
                "for (uint k = 0;; k++) {{ {} }}",
                each(count, |n| format!(
                    "v{n} += k; if (x % 500 == k * {count} + {n}) break;\n"
                ))
            )
        },
        model: |v, x, _| {
            (0..=x as usize % 500).for_each(|step| v[step % v.len()] += (step / v.len()) as u32)
        },
    },
];

pub fn cases() -> Vec<Case> {
    let case = |&Program {
                    name,
                    variables,
                    body,
                    model,
                }: &'static Program| {
        Case::new(format!("control.large.{name}"), move |gpu| {
            let source = format!(
                "void main() {{ uint x = src[gid], sum = 0;\n{}{}\n{} dst[gid] = sum; }}",
                each(variables, |n| format!("uint v{n} = {n};\n")),
                body(variables),
                each(variables, |n| format!("sum = sum * 31 + v{n};\n")),
            );
            let src = noise(SIZE as usize);
            let expected = src.iter().map(|&x| {
                let mut values: Vec<u32> = (0..variables as u32).collect();
                model(&mut values, x, src[0]);
                values
                    .into_iter()
                    .fold(0u32, |sum, value| sum.wrapping_mul(31).wrapping_add(value))
            });
            Kernel::glsl(SIZE, &source)?.check(gpu, &src, expected)
        })
    };
    PROGRAMS.iter().map(case).collect()
}
