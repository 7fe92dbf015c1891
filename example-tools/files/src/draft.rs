//! Replacing a file whole, one call at a time.
//!
//! The host lets a folder have one file named `.toolcell-draft` among all calls, and deletes it when its call ends. So a
//! draft is both the folder's lock and the place for the new bytes.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::names;

const NAME: &str = ".toolcell-draft";
const MAX_WAIT: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(5);

pub(crate) struct Draft {
    pub(crate) file: File,
    /// The file that it is to replace.
    pub(crate) target: PathBuf,
}

impl Draft {
    /// A draft for the file at `path`, or for the one that its symlink leads to. With `create`, that file and the
    /// folders above it need not exist.
    pub(crate) fn for_file(path: &str, create: bool) -> io::Result<Self> {
        if path.ends_with('/') {
            return Err(ErrorKind::IsADirectory.into());
        }
        // A rename would also replace a file that is read-only or hard-linked, so this asks whether it may be written.
        let mut target = match names::open(path, |path| File::options().write(true).open(path)) {
            Ok((stored, _)) => stored,
            Err(error) if create && error.kind() == ErrorKind::NotFound => names::stored(path)?,
            Err(error) => return Err(error),
        };
        // A loop of links has failed to open already.
        while let Ok(link) = fs::read_link(&target) {
            target = folder_of(&target)?.join(link);
        }
        fs::create_dir_all(folder_of(&target)?)?;
        Self::beside(target)
    }

    /// Waits until no other call is changing a file in the folder of `target`.
    pub(crate) fn beside(target: PathBuf) -> io::Result<Self> {
        let (path, started) = (folder_of(&target)?.join(NAME), Instant::now());
        loop {
            match File::create_new(&path) {
                Err(error) if error.kind() != ErrorKind::ResourceBusy => return Err(error),
                Err(_) if started.elapsed() < MAX_WAIT => sleep(POLL),
                Err(_) => return Err(io::Error::other("other calls kept its folder busy, and nothing was changed")),
                Ok(file) => return Ok(Self { file, target }),
            }
        }
    }

    /// Puts the draft in its target's place. If it was made from the target, `source` is how that was before it was read.
    pub(crate) fn publish(self, source: Option<&Metadata>) -> io::Result<()> {
        self.file.sync_all()?;
        // Other programs take no lock.
        let version = |file: &Metadata| (file.len(), file.modified().ok());
        if let Some(source) = source
            && version(source) != version(&fs::metadata(&self.target)?)
        {
            return Err(io::Error::other("another program changed it meanwhile, so this change was not made"));
        }
        let folder = folder_of(&self.target)?;
        fs::rename(folder.join(NAME), &self.target)?;
        // The change is made, whether or not this filesystem can flush a folder.
        _ = File::open(folder).and_then(|folder| folder.sync_all());
        Ok(())
    }
}

/// The folder that holds `path`.
pub(crate) fn folder_of(path: &Path) -> io::Result<&Path> {
    match (path.parent(), path.file_name()) {
        (_, Some(name)) if name == NAME => Err(io::Error::other(format!("the name {NAME} is reserved"))),
        (Some(folder), Some(_)) => Ok(if folder == Path::new("") { Path::new("/") } else { folder }),
        _ => Err(ErrorKind::IsADirectory.into()),
    }
}
