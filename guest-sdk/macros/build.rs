//! Tells `toolcell-cli` where these sources are, so that `toolcell new` can copy them into a project.

fn main() -> Result<(), std::env::VarError> {
    let dir = std::env::var("CARGO_MANIFEST_DIR")?;
    println!("cargo::rerun-if-changed={dir}/src");
    println!("cargo::metadata=dir={dir}");
    Ok(())
}
