//! The safe loads and stores, on every instruction set that this processor has.

use std::sync::atomic::AtomicU64;

use hornito_base::options::Vectors;
use hornito_simd::{Isa, Simd, Task};

fn run_everywhere(task: impl Task<Output = ()> + Copy) {
    for limit in [Vectors::Portable, Vectors::Avx2, Vectors::Avx512] {
        Isa::up_to(limit).run(task);
    }
}

#[test]
fn an_atomic_fills_two_lanes_with_its_low_word_first() {
    #[derive(Clone, Copy)]
    struct Load;
    impl Task for Load {
        type Output = ();

        fn run<S: Simd>(self, simd: S) {
            let cell = |index: u64| AtomicU64::new((2 * index + 1) << 32 | (2 * index));
            let cells: Vec<_> = (0..9).map(cell).collect();
            let mut words = vec![0; S::LANES];
            simd.store_words(&mut words, simd.load_atomics(&cells[1..]));
            assert_eq!(words, Vec::from_iter(2..2 + S::LANES as u32));
        }
    }
    run_everywhere(Load);
}

#[test]
fn a_store_to_atomics_leaves_their_neighbours() {
    #[derive(Clone, Copy)]
    struct Store;
    impl Task for Store {
        type Output = ();

        fn run<S: Simd>(self, simd: S) {
            let count = S::LANES / 2;
            let values: Vec<u64> = (1..=count as u64).map(|n| n << 40 | n).collect();
            let cells: Vec<_> = (0..count + 2).map(|_| AtomicU64::new(7)).collect();
            simd.store_atomics(&cells[1..], simd.load_double_words(&values));
            let stored: Vec<_> = cells.into_iter().map(AtomicU64::into_inner).collect();
            assert_eq!(stored, [&[7], &values[..], &[7]].concat());
        }
    }
    run_everywhere(Store);
}
