//! Some of the benchmark's kernels, written for vectors by hand: what a driver can at best hope
//! for.
//!
//!     limits KERNEL THREADS RUNS FILE...
//!
//! It prints the milliseconds of each run. The files are used as `dispatch` uses them.

use std::sync::Mutex;
use std::time::Instant;
use std::{env, fs, thread};

/// Enough lanes for several of the widest vectors, whose work then overlaps.
const LANES: usize = 64;

#[inline(always)]
fn lanes<T: Copy + Default, const N: usize>(value: impl Fn(usize) -> T) -> [T; N] {
    let mut lanes = [T::default(); N];
    for (lane, slot) in lanes.iter_mut().enumerate() {
        *slot = value(lane);
    }
    lanes
}

/// Each kernel fills the part of the last buffer that starts at word `first`. Floats are held as
/// their bits.
type Kernel = fn(inputs: &[Vec<u32>], first: usize, part: &mut [u32]);

fn saxpy(inputs: &[Vec<u32>], first: usize, y: &mut [u32]) {
    for (y, &x) in y.iter_mut().zip(&inputs[0][first..]) {
        *y = f32::from_bits(x).mul_add(2.5, f32::from_bits(*y)).to_bits();
    }
}

fn hash(_: &[Vec<u32>], _: usize, values: &mut [u32]) {
    let scramble = |v: u32| {
        let v = (v ^ v >> 16).wrapping_mul(0x7feb_352d);
        let v = (v ^ v >> 15).wrapping_mul(0x846c_a68b);
        v ^ v >> 16
    };
    for values in values.as_chunks_mut::<{ 2 * LANES }>().0 {
        *values = (0..64).fold(*values, |v, round| lanes(|lane| scramble(v[lane].wrapping_add(round))));
    }
}

fn nbody(inputs: &[Vec<u32>], first: usize, forces: &mut [u32]) {
    let bodies: Vec<[f32; 4]> = inputs[0].as_chunks().0.iter().map(|body| body.map(f32::from_bits)).collect();
    for (own, forces) in bodies[first / 4..].chunks(LANES).zip(forces.chunks_mut(4 * LANES)) {
        let [x, y, z]: [[f32; LANES]; 3] = [0, 1, 2].map(|axis| lanes(|lane| own[lane][axis]));
        let mut sums = [[0f32; LANES]; 4];
        for body in &bodies {
            for lane in 0..LANES {
                let d = [body[0] - x[lane], body[1] - y[lane], body[2] - z[lane]];
                let inverse = inverse_sqrt(d[0].mul_add(d[0], d[1].mul_add(d[1], d[2].mul_add(d[2], 0.01))));
                let scale = body[3] * inverse * (inverse * inverse);
                (0..3).for_each(|axis| sums[axis][lane] = d[axis].mul_add(scale, sums[axis][lane]));
            }
        }
        forces.iter_mut().enumerate().for_each(|(at, force)| *force = sums[at % 4][at / 4].to_bits());
    }
}

/// A guess from the exponent and Newton's method, which keep clear of the processor's slow divider.
#[inline(always)]
fn inverse_sqrt(x: f32) -> f32 {
    let guess = f32::from_bits(0x5f37_5a86 - (x.to_bits() >> 1));
    (0..2).fold(guess, |y, _| y * (-0.5 * x).mul_add(y * y, 1.5))
}

fn mandelbrot(_: &[Vec<u32>], first: usize, steps: &mut [u32]) {
    const STEP: f32 = 3.0 / 1024.0;
    for (at, steps) in (first..).step_by(LANES).zip(steps.as_chunks_mut::<LANES>().0) {
        let cx: [f32; LANES] = lanes(|lane| (at % 1024 + lane) as f32 * STEP - 2.0);
        let cy = (at / 1024) as f32 * STEP - 1.5;
        let (mut x, mut y, mut counts) = ([0f32; LANES], [0f32; LANES], [0; LANES]);
        // A point that has escaped never comes back, so it is enough to look now and then.
        for round in 1..=32 {
            for _ in 0..8 {
                counts = lanes(|lane| counts[lane] + u32::from(x[lane].mul_add(x[lane], y[lane] * y[lane]) <= 4.0));
                (x, y) = (
                    lanes(|lane| x[lane].mul_add(x[lane], cx[lane] - y[lane] * y[lane])),
                    lanes(|lane| (x[lane] + x[lane]).mul_add(y[lane], cy)),
                );
            }
            if counts.iter().fold(0, |most, &count| count.max(most)) < 8 * round {
                break;
            }
        }
        *steps = counts;
    }
}

fn matmul(inputs: &[Vec<u32>], first: usize, c: &mut [u32]) {
    let n = inputs[0].len().isqrt();
    for column in (0..n).step_by(LANES) {
        let row_of = |row: &[u32]| lanes(|lane| f32::from_bits(row[column + lane]));
        let panel: Vec<[f32; LANES]> = inputs[1].chunks(n).map(row_of).collect();
        for (a, c) in inputs[0][first..].chunks(4 * n).zip(c.chunks_mut(4 * n)) {
            let mut sums = [[0f32; LANES]; 4];
            for (k, b) in panel.iter().enumerate() {
                let a = [0, 1, 2, 3].map(|row| f32::from_bits(a[row * n + k]));
                let add = |row: usize| lanes(|lane| a[row].mul_add(b[lane], sums[row][lane]));
                sums = [add(0), add(1), add(2), add(3)];
            }
            for (c, sums) in c.chunks_mut(n).zip(sums) {
                c[column..][..LANES].copy_from_slice(&sums.map(f32::to_bits));
            }
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [name, threads, runs, files @ ..] = &arguments[..] else { return Err("too few arguments".into()) };
    // The second number is how many parts the threads share out.
    let (kernel, parts): (Kernel, usize) = match name.as_str() {
        "saxpy" => (saxpy, 64),
        "hash" => (hash, 64),
        "nbody" => (nbody, 64),
        "mandelbrot" => (mandelbrot, 256),
        "matmul_tiled" => (matmul, 8),
        _ => return Err(format!("there is no kernel {name}").into()),
    };
    let words = |bytes: Vec<u8>| bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let mut inputs = files.iter().map(|file| fs::read(file).map(words)).collect::<Result<Vec<Vec<u32>>, _>>()?;
    let (initial, threads) = (inputs.pop().ok_or("no file is named")?, threads.parse()?);
    let (mut output, size) = (initial.clone(), initial.len() / parts);
    for _ in 0..runs.parse()? {
        output.copy_from_slice(&initial);
        let (start, queue) = (Instant::now(), Mutex::new(output.chunks_mut(size).enumerate()));
        let next = || queue.lock().ok()?.next();
        let work = || std::iter::from_fn(next).for_each(|(number, part)| kernel(&inputs, number * size, part));
        thread::scope(|scope| {
            (1..threads).for_each(|_| drop(scope.spawn(work)));
            work();
        });
        println!("{}", start.elapsed().as_secs_f64() * 1e3);
    }
    let bytes: Vec<u8> = output.into_iter().flat_map(u32::to_le_bytes).collect();
    Ok(fs::write(format!("{}.out", files[files.len() - 1]), bytes)?)
}
