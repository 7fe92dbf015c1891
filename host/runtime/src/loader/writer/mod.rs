//! Whether a program is in the middle of writing a file. The first half of a config is often a valid one, which lacks
//! the restrictions of the second.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "other.rs")]
mod system;

pub(super) use self::system::WriterWatch;
