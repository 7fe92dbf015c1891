//! Failures, in words that a model can act on.

use std::io::{self, ErrorKind};

use toolcell_sdk::ToolError;

use crate::names;

/// All that wasi-libc says of any write that fails. The host adds the cause, such as a full disk.
const EIO: i32 = 29;

pub(crate) fn cannot(verb: &str, path: &str) -> impl Fn(io::Error) -> ToolError {
    move |error| {
        let cause = match error.kind() {
            ErrorKind::StorageFull => "the disk is full".into(),
            ErrorKind::IsADirectory => "it is a folder".into(),
            ErrorKind::CrossesDevices => "the two folders are on different disks".into(),
            _ if error.raw_os_error() == Some(EIO) => "the transfer was cut short, and nothing was changed".into(),
            _ => error.to_string(),
        };
        let failure = ToolError::new(format!("Cannot {verb} {path}: {cause}."));
        match error.kind() {
            ErrorKind::NotFound => failure.suggestion(match names::in_another_case(path) {
                Some(near) => format!("Did you mean {}?", near.display()),
                None => "See what is there with list_directory.".into(),
            }),
            ErrorKind::IsADirectory => failure.suggestion("See what is there with list_directory."),
            _ => failure,
        }
    }
}
