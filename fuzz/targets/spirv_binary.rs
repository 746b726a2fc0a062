#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    hornito_fuzz::spirv_binary(input);
});

libfuzzer_sys::fuzz_mutator!(|input: &mut [u8], size: usize, most: usize, seed: u32| {
    hornito_fuzz::mutate::in_place(hornito_fuzz::mutate::module, input, [size, most], seed)
        .unwrap_or_else(|| libfuzzer_sys::fuzzer_mutate(input, size, most))
});
