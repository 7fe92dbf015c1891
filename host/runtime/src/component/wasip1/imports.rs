//! Where the functions of WASI 0.1 take pointers.

/// A letter for each parameter: `p` for a pointer, and `.` for anything else. The adapter has no sockets.
const POINTERS: [(&str, &str, Inner); 29] = [
    ("args_get", "pp", Inner::Strings(List::Arguments)),
    ("args_sizes_get", "pp", Inner::Count(List::Arguments)),
    ("clock_res_get", ".p", Inner::None),
    ("clock_time_get", "..p", Inner::None),
    ("environ_get", "pp", Inner::Strings(List::Variables)),
    ("environ_sizes_get", "pp", Inner::Count(List::Variables)),
    ("fd_fdstat_get", ".p", Inner::None),
    ("fd_filestat_get", ".p", Inner::None),
    ("fd_pread", ".p..p", Inner::Buffers),
    ("fd_prestat_dir_name", ".p.", Inner::None),
    ("fd_prestat_get", ".p", Inner::None),
    ("fd_pwrite", ".p..p", Inner::Buffers),
    ("fd_read", ".p.p", Inner::Buffers),
    ("fd_readdir", ".p..p", Inner::None),
    ("fd_seek", "...p", Inner::None),
    ("fd_tell", ".p", Inner::None),
    ("fd_write", ".p.p", Inner::Buffers),
    ("path_create_directory", ".p.", Inner::None),
    ("path_filestat_get", "..p.p", Inner::None),
    ("path_filestat_set_times", "..p....", Inner::None),
    ("path_link", "..p..p.", Inner::None),
    ("path_open", "..p.....p", Inner::None),
    ("path_readlink", ".p.p.p", Inner::None),
    ("path_remove_directory", ".p.", Inner::None),
    ("path_rename", ".p..p.", Inner::None),
    ("path_symlink", "p..p.", Inner::None),
    ("path_unlink_file", ".p.", Inner::None),
    ("poll_oneoff", "pp.p", Inner::None),
    ("random_get", "p.", Inner::None),
];

/// What a function's pointers lead to, where that is more pointers or their number.
#[derive(Clone, Copy)]
pub(super) enum Inner {
    None,
    /// Its second and third parameters are a list of buffers, each a pointer and a length.
    Buffers,
    /// It writes the length of the list at its first parameter.
    Count(List),
    /// It writes a pointer to each string of the list at its first parameter.
    Strings(List),
}

#[derive(Clone, Copy)]
pub(super) enum List {
    Arguments,
    Variables,
}

/// An imported function that takes pointers.
pub(super) struct Import {
    pub(super) index: u32,
    pub(super) ty: u32,
    pub(super) inner: Inner,
    parameters: &'static str,
}

impl Import {
    pub(super) fn with_pointers(index: u32, name: &str, ty: u32) -> Option<Self> {
        let (_, parameters, inner) = POINTERS.into_iter().find(|(known, ..)| *known == name)?;
        Some(Self { index, ty, inner, parameters })
    }

    /// Each parameter's index, and whether it is a pointer.
    pub(super) fn parameters(&self) -> impl Iterator<Item = (u32, bool)> {
        (0..).zip(self.parameters.chars().map(|letter| letter == 'p'))
    }
}
