#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    andon_fuzz::import(input);
});
