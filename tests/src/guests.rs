//! Builds every example tool and test guest, once for each run.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

static BUILT: LazyLock<PathBuf> = LazyLock::new(build);

/// The `.wasm` file of the crate `example-{name}` or `guest-{name}`.
pub fn guest(name: &str) -> PathBuf {
    let path = BUILT.join(format!("{name}.wasm"));
    assert!(path.exists(), "no guest builds {}", path.display());
    path
}

fn build() -> PathBuf {
    let target_dir = crate::profile_dir().parent().unwrap().to_owned();
    let script = crate::repository().join("scripts/build-guests");
    let built = Command::new(script).env("CARGO_TARGET_DIR", &target_dir).output().unwrap();
    assert!(built.status.success(), "the guests do not build:\n{}", String::from_utf8_lossy(&built.stderr));
    target_dir.join("wasm32-wasip2/guest")
}
