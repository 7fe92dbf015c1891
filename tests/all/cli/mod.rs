//! The `toolcell` command: data on stdout, all else on stderr, and the exit status.

mod call;
mod inspect;
mod list;
mod paths;
mod usage;
