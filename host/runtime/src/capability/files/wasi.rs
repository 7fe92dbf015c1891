//! `wasi:filesystem/types`. Each function applies its rules, and then hands over to wasmtime's.

use std::hash::{DefaultHasher, Hash, Hasher};

use wasmtime::component::Resource;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    Advice, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntry, DirectoryEntryStream, ErrorCode, Host,
    HostDescriptor, HostDirectoryEntryStream, MetadataHashValue, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, FsError, FsResult};

use super::FilesView;
use super::listing::Listing;
use super::open::Above;
use super::path::{Fd, Intent, Reached};

const ABOVE: DescriptorStat = DescriptorStat {
    type_: DescriptorType::Directory,
    link_count: 1,
    size: 0,
    data_access_timestamp: None,
    data_modification_timestamp: None,
    status_change_timestamp: None,
};

fn hash_above(path: &str) -> MetadataHashValue {
    let mut hasher = DefaultHasher::new();
    path.hash(&mut hasher);
    MetadataHashValue { lower: hasher.finish(), upper: 0 }
}

impl Host for FilesView<'_> {
    fn convert_error_code(&mut self, error: FsError) -> wasmtime::Result<ErrorCode> {
        error.downcast()
    }

    fn filesystem_error_code(&mut self, error: Resource<wasmtime::Error>) -> wasmtime::Result<Option<ErrorCode>> {
        match self.table.get(&error)?.downcast_ref() {
            Some(code) => Ok(Some(*code)),
            None => self.filesystem().filesystem_error_code(error),
        }
    }
}

/// Functions that need no rule. Each gives its own answer for a folder above the mounts.
macro_rules! hand_over {
    ($(fn $name:ident($($argument:ident: $ty:ty),*) -> $output:ty { $above:expr })+) => {$(
        async fn $name(&mut self, fd: Fd, $($argument: $ty),*) -> FsResult<$output> {
            match self.place(&fd)?.mount {
                Some(_) => self.filesystem().$name(fd, $($argument),*).await,
                None => $above,
            }
        }
    )+};
}

impl HostDescriptor for FilesView<'_> {
    hand_over! {
        fn advise(offset: u64, length: u64, advice: Advice) -> () { Err(ErrorCode::BadDescriptor.into()) }
        fn get_flags() -> DescriptorFlags { Ok(DescriptorFlags::READ) }
        fn get_type() -> DescriptorType { Ok(DescriptorType::Directory) }
        fn read(length: u64, offset: u64) -> (Vec<u8>, bool) { Err(ErrorCode::IsDirectory.into()) }
        fn stat() -> DescriptorStat { Ok(ABOVE) }
        fn sync() -> () { Ok(()) }
        fn sync_data() -> () { Ok(()) }
    }

    async fn open_at(
        &mut self,
        fd: Fd,
        follow: PathFlags,
        path: String,
        how: OpenFlags,
        mode: DescriptorFlags,
    ) -> FsResult<Fd> {
        self.open(fd, follow, path, how, mode).await
    }

    fn drop(&mut self, fd: Fd) -> wasmtime::Result<()> {
        match self.files.places.remove(&fd.rep()).and_then(|place| place.mount) {
            Some(_) => drop(self.table.delete(fd)?),
            None => _ = self.table.delete(Resource::<Above>::new_own(fd.rep()))?,
        }
        Ok(())
    }

    fn read_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynInputStream>> {
        self.place(&fd)?.mount.ok_or(ErrorCode::IsDirectory)?;
        self.filesystem().read_via_stream(fd, offset)
    }

    async fn read_directory(&mut self, fd: Fd) -> FsResult<Resource<DirectoryEntryStream>> {
        let listing = if self.place(&fd)?.mount.is_some() {
            self.check_room_to_open()?;
            let folder = self.handle(&fd)?;
            Listing::open(folder).await?
        } else {
            Listing::of_folders(self.names_leading_to_mounts(&self.place(&fd)?.path))
        };
        if let Some(handle) = listing.handle() {
            self.files.spent.hold(handle);
        }
        Ok(Resource::new_own(self.table.push(listing)?.rep()))
    }

    async fn stat_at(&mut self, fd: Fd, follow: PathFlags, path: String) -> FsResult<DescriptorStat> {
        let Reached::Inside(target) = self.reach(&fd, path, Intent::Read)? else { return Ok(ABOVE) };
        let outcome = self.filesystem().stat_at(target.folder(), follow, target.path.clone()).await;
        self.note_escape(&target, outcome).await
    }

    async fn readlink_at(&mut self, fd: Fd, path: String) -> FsResult<String> {
        let Reached::Inside(target) = self.reach(&fd, path, Intent::Read)? else {
            return Err(ErrorCode::Invalid.into());
        };
        let outcome = self.filesystem().readlink_at(target.folder(), target.path.clone()).await;
        self.note_escape(&target, outcome).await
    }

    async fn metadata_hash(&mut self, fd: Fd) -> FsResult<MetadataHashValue> {
        match self.place(&fd)?.mount {
            Some(_) => self.filesystem().metadata_hash(fd).await,
            None => Ok(hash_above(&self.place(&fd)?.path)),
        }
    }

    async fn metadata_hash_at(&mut self, fd: Fd, follow: PathFlags, path: String) -> FsResult<MetadataHashValue> {
        let target = match self.reach(&fd, path, Intent::Read)? {
            Reached::Inside(target) => target,
            Reached::Above(path) => return Ok(hash_above(&path)),
        };
        let outcome = self.filesystem().metadata_hash_at(target.folder(), follow, target.path.clone()).await;
        self.note_escape(&target, outcome).await
    }

    async fn is_same_object(&mut self, a: Fd, b: Fd) -> wasmtime::Result<bool> {
        let (first, second) = (self.place(&a)?, self.place(&b)?);
        if first.mount.is_none() || second.mount.is_none() {
            return Ok(first.mount == second.mount && first.path == second.path);
        }
        self.filesystem().is_same_object(a, b).await
    }

    async fn write(&mut self, fd: Fd, bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        self.meter(&fd)?.charge(offset, bytes.len())?;
        self.filesystem().write(fd, bytes, offset).await
    }

    fn write_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynOutputStream>> {
        let meter = self.meter(&fd)?;
        let stream = self.filesystem().write_via_stream(fd, offset)?;
        self.metered(stream, meter, Some(offset))
    }

    fn append_via_stream(&mut self, fd: Fd) -> FsResult<Resource<DynOutputStream>> {
        let meter = self.meter(&fd)?;
        let stream = self.filesystem().append_via_stream(fd)?;
        self.metered(stream, meter, None)
    }

    async fn set_size(&mut self, fd: Fd, size: u64) -> FsResult<()> {
        self.meter(&fd)?.charge(size, 0)?;
        self.filesystem().set_size(fd, size).await
    }

    async fn set_times(&mut self, fd: Fd, accessed: NewTimestamp, modified: NewTimestamp) -> FsResult<()> {
        self.check_writable(self.place(&fd)?)?;
        self.filesystem().set_times(fd, accessed, modified).await
    }

    async fn set_times_at(
        &mut self,
        fd: Fd,
        follow: PathFlags,
        path: String,
        accessed: NewTimestamp,
        modified: NewTimestamp,
    ) -> FsResult<()> {
        let target = self.reach_to_change(&fd, path)?;
        // To set a file's times wasmtime may open it, which a FIFO would never let it finish.
        let found = self.filesystem().stat_at(target.folder(), follow, target.path.clone()).await;
        let found = self.note_escape(&target, found).await?;
        self.check_kind(&target.place, &found, true)?;
        self.filesystem().set_times_at(target.folder(), follow, target.path, accessed, modified).await
    }

    async fn create_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let target = self.reach_to_change(&fd, path)?;
        self.check_room_to_create()?;
        let outcome = self.filesystem().create_directory_at(target.folder(), target.path.clone()).await;
        self.note_escape(&target, outcome).await.inspect(|()| self.files.spent.created += 1)
    }

    async fn remove_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let target = self.reach_to_change(&fd, path)?;
        let outcome = self.filesystem().remove_directory_at(target.folder(), target.path.clone()).await;
        self.note_escape(&target, outcome).await
    }

    async fn unlink_file_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let target = self.reach_to_change(&fd, path)?;
        if self.files.new_files.take(&target).flatten().is_some() {
            return Ok(());
        }
        let outcome = self.filesystem().unlink_file_at(target.folder(), target.path.clone()).await;
        self.note_escape(&target, outcome).await
    }

    async fn rename_at(&mut self, fd: Fd, path: String, new_fd: Fd, new_path: String) -> FsResult<()> {
        let (from, to) = (self.reach_to_change(&fd, path)?, self.reach_to_change(&new_fd, new_path)?);
        self.rename(from, to).await
    }

    // WASI would not follow a link out of a mount, but the host's other programs would.
    async fn symlink_at(&mut self, _: Fd, _: String, _: String) -> FsResult<()> {
        Err(self.forbid("a new symlink, which no tool may make".into()))
    }

    async fn link_at(&mut self, _: Fd, _: PathFlags, _: String, _: Fd, _: String) -> FsResult<()> {
        Err(self.forbid("a new hard link, which no tool may make".into()))
    }
}

impl HostDirectoryEntryStream for FilesView<'_> {
    async fn read_directory_entry(
        &mut self,
        stream: Resource<DirectoryEntryStream>,
    ) -> FsResult<Option<DirectoryEntry>> {
        Ok(self.table.get_mut(&Resource::<Listing>::new_borrow(stream.rep()))?.next().await?)
    }

    fn drop(&mut self, stream: Resource<DirectoryEntryStream>) -> wasmtime::Result<()> {
        self.table.delete(Resource::<Listing>::new_own(stream.rep()))?;
        Ok(())
    }
}
