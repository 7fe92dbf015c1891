//! A store of each kind, and hosts that use it.

use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use tempfile::TempDir;
use toolcell::config::Config;
use toolcell::{Host, HostBuilder};
use toolcell_tests::guest;

pub(super) struct Store {
    section: String,
    pub(super) folder: TempDir,
    server: Option<Child>,
}

impl Store {
    pub(super) fn memory() -> Self {
        Self { section: String::new(), folder: TempDir::new().unwrap(), server: None }
    }

    pub(super) fn sqlite() -> Self {
        Self::at("sqlite:state.db")
    }

    pub(super) fn redis() -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut store = Self::at(&format!("redis://{address}"));
        let mut command = Command::new("redis-server");
        command.args(["--bind", "127.0.0.1", "--save", "", "--port", &address.port().to_string()]);
        let server = store.server.insert(command.current_dir(&store.folder).stdout(Stdio::null()).spawn().unwrap());
        while TcpStream::connect(address).is_err() {
            assert_eq!(server.try_wait().unwrap(), None, "redis-server did not start");
            std::thread::sleep(Duration::from_millis(10));
        }
        store
    }

    pub(super) fn at(url: &str) -> Self {
        let mut store = Self::memory();
        store.section = format!("[store]\nurl = {url:?}");
        store
    }

    /// Where [`Self::sqlite`] keeps its data.
    pub(super) fn file(&self) -> PathBuf {
        self.folder.path().join("state.db")
    }

    /// The memory example under `config`, which is followed by this store's section.
    pub(super) fn builder(&self, config: &str) -> HostBuilder {
        let text = format!("{config}\n{}", self.section);
        let config = Config::from_toml(&text, self.folder.path().join("toolcell.toml")).unwrap();
        toolcell_tests::builder().file(guest("memory")).config(config)
    }

    pub(super) async fn host(&self, config: &str) -> Host {
        self.builder(config).build().await.unwrap()
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        if let Some(server) = &mut self.server {
            server.kill().and_then(|()| server.wait()).unwrap();
        }
    }
}
