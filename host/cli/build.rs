//! Finds the sources that `toolcell new` and `toolcell build` carry. The build script of each of those crates reports its folder.

fn main() -> Result<(), std::env::VarError> {
    println!("cargo::rerun-if-changed=templates");
    for name in ["WIT", "SDK", "SDK_MACROS"] {
        println!("cargo::rustc-env={name}_DIR={}", std::env::var(format!("DEP_TOOLCELL_{name}_DIR"))?);
    }
    let sdk = std::env::var("DEP_TOOLCELL_SDK_DIR")?;
    for folder in ["python", "wasi", "typescript/build", "typescript/guest", "typescript/sdk", "typescript/wit"] {
        println!("cargo::rerun-if-changed={sdk}/{folder}");
    }
    Ok(())
}
