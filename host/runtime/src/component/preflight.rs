//! A quick look at a file before it is compiled, to name the common mistakes.

use wasmparser::Parser;

use crate::error::LoadError;

const BUILD_A_COMPONENT: &str = "Build it with `--target wasm32-wasip2`.";
const COPY_AGAIN: &str = "Copy or build it again.";

/// Checks that `wasm` is a whole component or module.
pub(super) fn check(wasm: &[u8]) -> Result<(), LoadError> {
    if wasm.is_empty() {
        return Err(LoadError::new("it is empty", COPY_AGAIN));
    }
    if !wasm.starts_with(b"\0asm") {
        return Err(LoadError::new("it is not WebAssembly", BUILD_A_COMPONENT));
    }
    let parsed = Parser::new(0).parse_all(wasm).try_for_each(|payload| payload.map(drop));
    parsed.map_err(|error| LoadError::new(format_args!("it is cut short or damaged: {error}"), COPY_AGAIN))
}
