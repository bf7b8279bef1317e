//! Andon as a plugin of the real Hermes. Only the model and Telegram are mocked.

/// Runs each test again in a network with nothing but loopback, where the model mock is too.
macro_rules! offline {
    ($($test:ident),+ $(,)?) => {
        mod offline {$(
            #[test]
            fn $test() {
                $crate::plugin::site::offline(concat!(module_path!(), "::", stringify!($test)), super::$test);
            }
        )+}
    };
}

mod commands;
mod dashboard;
mod gateway;
mod site;
