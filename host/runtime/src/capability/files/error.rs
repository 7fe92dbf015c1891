//! Why a folder cannot be mounted.

use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub(super) enum MountError {
    #[error(r#"`guest` must be a full path such as "/notes", not {0:?}"#)]
    GuestPath(String),
    #[error("the folder {0} does not exist")]
    Missing(PathBuf),
    #[error("{0} is not a folder")]
    NotAFolder(PathBuf),
    #[error("cannot open the folder {0}: {1}")]
    Unopenable(PathBuf, #[source] io::Error),
    #[error("two mounts are at {0}")]
    Duplicate(String),
    #[error("{inner} cannot be read-only, since the writable mount {outer} covers it")]
    InsideWritable { inner: PathBuf, outer: PathBuf },
    #[error("{folder} covers {what} ({path}), which no {mount} may")]
    CoversHostFile { folder: PathBuf, what: &'static str, path: PathBuf, mount: &'static str },
    #[error("{0} covers the config, which spells out a token or a password; give those with `from_env`")]
    CoversCredentials(PathBuf),
}
