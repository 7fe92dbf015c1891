//! What the tests and benchmarks share: real guests, one engine and one cache of compiled code.

#![expect(clippy::unwrap_used, reason = "a test that cannot be set up must fail")]

mod guests;
#[cfg(doctest)]
mod manual;
mod site;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use toolcell::{Engine, Host, HostBuilder};

pub use self::guests::guest;
pub use self::site::Site;

/// The root of this repository.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The directory of the profile that is running, such as `target/debug`.
fn profile_dir() -> PathBuf {
    let dir = std::env::current_exe().unwrap().with_file_name("");
    if dir.ends_with("deps") { dir.parent().unwrap().to_owned() } else { dir }
}

/// Where compiled guests are kept from one run to the next.
pub fn cache_dir() -> PathBuf {
    profile_dir().with_file_name("compiled-guests")
}

/// A builder on the shared engine. A test that sets `[host]` needs [`builder_with_own_engine`].
pub fn builder() -> HostBuilder {
    static ENGINE: LazyLock<Engine> = LazyLock::new(|| Engine::builder().cache_dir(cache_dir()).build().unwrap());
    Host::builder().engine(ENGINE.clone())
}

/// A builder that shares only the cache.
pub fn builder_with_own_engine() -> HostBuilder {
    Host::builder().cache_dir(cache_dir())
}

/// The `toolcell` command, with the shared cache.
pub fn cli() -> Command {
    let mut command = Command::new(profile_dir().join("toolcell-under-test"));
    command.env("TOOLCELL_CACHE_DIR", cache_dir());
    command
}
