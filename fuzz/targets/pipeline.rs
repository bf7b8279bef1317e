#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| {
    andon_fuzz::pipeline(input);
});
