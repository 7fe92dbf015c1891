//! Reads, writes, edits, moves, lists and searches files.
//!
//! Nothing here confines a path. The component's `mounts` decide what it can reach, and the host enforces them.

mod diff;
mod draft;
mod edit;
mod entries;
mod error;
mod folders;
mod format;
mod globs;
mod list;
mod names;
mod read;
mod search;
mod walk;
mod write;

toolcell_sdk::export!(
    read::read_file,
    write::write_file,
    edit::edit_file,
    folders::move_file,
    folders::create_directory,
    list::list_directory,
    list::file_info,
    search::search_files,
);
