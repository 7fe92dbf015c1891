//! `call --save`: a result's images, sounds and documents as files.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use toolcell::{Content, Resource, ToolResult};
use toolcell_core::names;

const MAX_EXTENSION_BYTES: usize = 8;

pub(super) fn blocks(result: &ToolResult, dir: &Path) -> Result<()> {
    for block in &result.content {
        let (uri, mime_type, bytes) = match block {
            Content::Image { data, mime_type } | Content::Audio { data, mime_type } => {
                ("", Some(mime_type), BASE64_STANDARD.decode(data)?)
            }
            Content::Resource { resource: Resource { uri, mime_type, blob: Some(blob), .. } } => {
                (uri.as_str(), mime_type.as_ref(), BASE64_STANDARD.decode(blob)?)
            }
            Content::Resource { resource: Resource { uri, mime_type, text: Some(text), .. } } => {
                (uri.as_str(), mime_type.as_ref(), text.clone().into_bytes())
            }
            _ => continue,
        };
        // This type says only that the tool did not know one.
        let mime_type = mime_type.filter(|named| named.as_str() != "application/octet-stream");
        let extension = mime_type.and_then(mime2ext::mime2ext).or_else(|| extension_in(uri)).unwrap_or("bin");
        let path = write_new(dir, &names::make_valid(&result.tool), extension, &bytes);
        let _ = writeln!(io::stderr(), "Saved {:?}.", path.with_context(|| format!("cannot save in {dir:?}"))?);
    }
    Ok(())
}

fn extension_in(uri: &str) -> Option<&str> {
    let (_, extension) = uri.rsplit_once('.')?;
    let is_plain = extension.bytes().all(|byte| byte.is_ascii_alphanumeric());
    (is_plain && (1..=MAX_EXTENSION_BYTES).contains(&extension.len())).then_some(extension)
}

/// The name is numbered here, so that a tool can neither replace a file nor plant one that a program looks for.
fn write_new(dir: &Path, tool: &str, extension: &str, bytes: &[u8]) -> io::Result<PathBuf> {
    let mut number = 0_u64;
    loop {
        number += 1;
        let path = dir.join(format!("{tool}-{number}.{extension}"));
        match File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            file => return file?.write_all(bytes).map(|()| path),
        }
    }
}
