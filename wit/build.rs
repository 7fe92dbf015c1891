//! Writes a macro that knows where this folder is, since a generator of bindings takes only a literal path.

use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let dir = env::var("CARGO_MANIFEST_DIR")?;
    println!("cargo::rerun-if-changed={dir}");
    // For `toolcell new`, which copies the files.
    println!("cargo::metadata=dir={dir}");
    let code = format!(
        "/// Calls a generator's macro on the contract: `bindings!(wit_bindgen::generate, world: \"tool\")`.
        #[macro_export]
        macro_rules! bindings {{
            ($generate:path, $($options:tt)*) => {{ $generate!({{ path: {dir:?}, $($options)* }}); }};
        }}"
    );
    Ok(fs::write(env::var("OUT_DIR")? + "/bindings.rs", code)?)
}
