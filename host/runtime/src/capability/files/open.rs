//! Opening files and folders.

use std::sync::Arc;

use wasmtime::component::Resource;
use wasmtime_wasi::filesystem::{Descriptor, File, FsPerms, OpenMode};
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    DescriptorFlags, DescriptorStat, DescriptorType, ErrorCode, HostDescriptor, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{FsError, FsResult};
use wasmtime_wasi::runtime::spawn_blocking;

use super::FilesView;
use super::draft::{self, Draft};
use super::path::{Fd, Intent, Place, Reached, Target, shown};

/// A descriptor, a stream each way, and a pollable for each stream.
const RESOURCES_FOR_A_FILE: u64 = 5;
#[cfg(unix)]
const IS_DATABASE: &str = "belongs to a database or is locked, so it cannot be opened as a file";

/// What the resource table holds for a folder above the mounts.
pub(super) struct Above;

impl preopens::Host for FilesView<'_> {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Fd, String)>> {
        let files = &mut *self.files;
        if files.roots.is_none() && !files.folders.is_empty() {
            let room = usize::try_from(files.call.budget().open_files.saturating_mul(RESOURCES_FOR_A_FILE))
                .unwrap_or(usize::MAX);
            self.table.set_max_capacity(self.table.max_capacity().saturating_add(room));
            let roots = files.folders.iter().map(|folder| self.table.push(Descriptor::Dir(folder.clone())));
            files.roots = Some(roots.map(|root| root.map(|root| root.rep())).collect::<Result<_, _>>()?);
        }

        let mut preopens = Vec::new();
        for (index, (mount, folder)) in files.grant.mounts.iter().zip(&files.folders).enumerate() {
            let fd = self.table.push(Descriptor::Dir(folder.clone()))?;
            files
                .places
                .insert(fd.rep(), Place { path: mount.guest.clone(), mount: Some(index), intent: Intent::List });
            preopens.push((fd, shown(&mount.guest).to_owned()));
        }
        if preopens.iter().all(|(_, path)| path != "/") {
            preopens.push((self.open_above(String::new())?, "/".to_owned()));
        }
        Ok(preopens)
    }
}

impl FilesView<'_> {
    pub(super) async fn open(
        &mut self,
        folder: Fd,
        follow: PathFlags,
        path: String,
        how: OpenFlags,
        mode: DescriptorFlags,
    ) -> FsResult<Fd> {
        let writes = how.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE) || mode.contains(DescriptorFlags::WRITE);
        let reads = if how.contains(OpenFlags::DIRECTORY) { Intent::List } else { Intent::Read };
        let target = match self.reach(&folder, path, if writes { Intent::Change } else { reads })? {
            Reached::Inside(target) => target,
            Reached::Above(_) if writes => return Err(ErrorCode::IsDirectory.into()),
            Reached::Above(path) => return Ok(self.open_above(path)?),
        };
        self.check_room_to_open()?;

        let mut opened = match draft::folder_of(&target.path).filter(|_| how.contains(OpenFlags::CREATE)) {
            Some(folder) => self.begin_draft(&target, folder.to_owned()).await,
            None => self.look_and_open(&target, follow, how, mode, writes).await,
        };
        if opened.as_ref().is_err_and(|error| error.downcast_ref() == Some(&ErrorCode::Exist)) {
            // Another call may have made the file in between.
            opened = self.look_and_open(&target, follow, how, mode, writes).await;
        }
        let fd = opened?;
        self.files.places.insert(fd.rep(), target.place);
        self.files.spent.hold(self.handle(&fd)?);
        Ok(fd)
    }

    async fn begin_draft(&mut self, target: &Target, folder: String) -> FsResult<Fd> {
        self.check_room_to_create()?;
        let (start, holds) = (self.handle(&target.folder())?, self.files.new_files.folders_with_drafts());
        let draft = spawn_blocking(move || Draft::begin(&start, &folder, &holds)).await;
        let draft = self.note_escape(target, draft.map_err(FsError::from)).await?;
        let file = File::new(draft.file.try_clone()?, FsPerms::ReadWrite, OpenMode::READ | OpenMode::WRITE, false);
        let files = &mut *self.files;
        files.spent.created += 1;
        files.spent.hold(draft.file.clone());
        files.new_files.add(target, Some(draft));
        Ok(self.table.push(Descriptor::File(file))?)
    }

    /// It looks first, because to open a FIFO is to wait for its other end, on a thread that no deadline can free.
    async fn look_and_open(
        &mut self,
        target: &Target,
        follow: PathFlags,
        how: OpenFlags,
        mode: DescriptorFlags,
        writes: bool,
    ) -> FsResult<Fd> {
        let found = self.filesystem().stat_at(target.folder(), follow, target.path.clone()).await;
        match self.note_escape(target, found).await {
            Ok(found) => self.check_kind(&target.place, &found, writes)?,
            Err(error) if error.downcast_ref() == Some(&ErrorCode::NoEntry) && how.contains(OpenFlags::CREATE) => {
                self.check_room_to_create()?;
                let how = how | OpenFlags::EXCLUSIVE;
                let created = self.filesystem().open_at(target.folder(), follow, target.path.clone(), how, mode).await;
                return created.inspect(|_| {
                    self.files.spent.created += 1;
                    self.files.new_files.add(target, None);
                });
            }
            Err(error) => return Err(error),
        }
        #[cfg(unix)]
        let opening = {
            let (folder, path, grant) = (self.handle(&target.folder())?, target.path.clone(), self.files.grant.clone());
            let opening = spawn_blocking(move || super::locked::Opening::begin(&folder, &path, &grant.protected)).await;
            opening.ok_or_else(|| self.forbid_place(&target.place, IS_DATABASE))?
        };
        // With a trailing slash it follows a symlink that the look did not.
        let opened = self.filesystem().open_at(target.folder(), follow, target.path.clone(), how, mode).await;
        let fd = self.note_escape(target, opened).await?;
        #[cfg(unix)]
        if let Descriptor::File(File { file, .. }) = self.table.get(&fd)? {
            let file = file.clone();
            if spawn_blocking(move || opening.keep_if_locked_or_sqlite(file)).await {
                self.table.delete(fd)?;
                return Err(self.forbid_place(&target.place, IS_DATABASE));
            }
        }
        Ok(fd)
    }

    pub(super) fn check_kind(&self, place: &Place, found: &DescriptorStat, writes: bool) -> FsResult<()> {
        let objection = match found.type_ {
            DescriptorType::RegularFile if writes && found.link_count > 1 => {
                "is hard-linked, so a change would also show elsewhere"
            }
            DescriptorType::RegularFile | DescriptorType::Directory | DescriptorType::SymbolicLink => return Ok(()),
            _ => "is a FIFO, socket or device",
        };
        Err(self.forbid_place(place, objection))
    }

    fn open_above(&mut self, path: String) -> Result<Fd, wasmtime::component::ResourceTableError> {
        let rep = self.table.push(Above)?.rep();
        self.files.places.insert(rep, Place { path, mount: None, intent: Intent::List });
        Ok(Resource::new_own(rep))
    }

    /// The operating system's handle behind a descriptor inside a mount.
    pub(super) fn handle(&self, fd: &Fd) -> FsResult<Arc<std::fs::File>> {
        // The host's own descriptors for the mounts have no place.
        if self.place(fd).is_ok_and(|place| place.mount.is_none()) {
            return Err(ErrorCode::BadDescriptor.into());
        }
        Ok(match self.table.get(fd)? {
            Descriptor::File(file) => file.file.clone(),
            Descriptor::Dir(folder) => folder.dir.clone(),
        })
    }
}
