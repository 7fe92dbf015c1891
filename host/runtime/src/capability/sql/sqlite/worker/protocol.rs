//! What the host and a worker say to each other. A message is its length in eight bytes, and then its postcard form.

use std::io::{self, Read};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::capability::sql::driver::Fault;
use crate::capability::sql::sqlite::Request;
use crate::capability::sql::wit::Table;

/// Holds the host's version and the worker's bytes of memory.
pub(super) const JOB_VARIABLE: &str = "TOOLCELL_SQLITE_JOB";
pub(super) const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The host sends one of these, with its target.
#[derive(Serialize, Deserialize)]
pub(super) enum Task {
    /// Open the database, and end.
    Check {
        create: bool,
    },
    Run(Request),
}

#[derive(Serialize, Deserialize)]
pub(super) enum Reply {
    Checked(Result<(), Fault>),
    /// A worker that dies before it has said this has changed nothing.
    Committing,
    Done(Result<Table, Fault>),
}

pub(super) fn encode(message: &impl Serialize) -> Result<Vec<u8>, Fault> {
    let mut bytes = postcard::to_extend(message, vec![0; 8]).map_err(|error| Fault::Unavailable(error.to_string()))?;
    let length = bytes.len() as u64 - 8;
    bytes[..8].copy_from_slice(&length.to_be_bytes());
    Ok(bytes)
}

pub(super) fn read<T: DeserializeOwned>(pipe: &mut impl Read) -> io::Result<T> {
    let (mut length, mut bytes) = ([0; 8], Vec::new());
    pipe.read_exact(&mut length)?;
    pipe.take(u64::from_be_bytes(length)).read_to_end(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}

pub(super) async fn receive<T: DeserializeOwned>(pipe: &mut (impl AsyncRead + Unpin)) -> io::Result<T> {
    let (length, mut bytes) = (pipe.read_u64().await?, Vec::new());
    pipe.take(length).read_to_end(&mut bytes).await?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}
