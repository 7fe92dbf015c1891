//! Failures, in words that a model can act on.

use std::io::{self, ErrorKind};

use toolcell_sdk::ToolError;

use crate::names;

/// All that a guest is told of a failed write, or of a move between disks. The host adds the cause of the first.
pub(crate) const EIO: i32 = 29;

pub(crate) fn cannot(verb: &str, path: &str) -> impl Fn(io::Error) -> ToolError {
    move |error| {
        let cause = match error.kind() {
            ErrorKind::StorageFull => "the disk is full".into(),
            ErrorKind::IsADirectory => "it is a folder".into(),
            _ if error.raw_os_error() == Some(EIO) => "the disk gave an error, and nothing was changed".into(),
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
