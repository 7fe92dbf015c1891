//! Writes out the files that this program carries.

use std::path::Path;
use std::{fs, io};

use include_dir::{Dir, include_dir};

static WIT: Dir<'_> = include_dir!("$WIT_DIR");
static WASI: Dir<'_> = include_dir!("$SDK_DIR/wasi");

/// Marks a file whose `{{…}}` are filled in. It also keeps cargo and git from acting on a template as their own.
const TEMPLATE_SUFFIX: &str = ".in";

/// Each `{{…}}` of a template, with its value.
pub(crate) type Blanks<'a> = &'a [(&'a str, &'a str)];

pub(super) fn unpack(template: &Dir<'_>, to: &Path, blanks: Blanks<'_>) -> io::Result<()> {
    fs::create_dir_all(to.join(template.path()))?;
    for file in template.files() {
        match file.path().to_str().and_then(|path| path.strip_suffix(TEMPLATE_SUFFIX)).zip(file.contents_utf8()) {
            Some((path, text)) => {
                let filled = blanks.iter().fold(text.to_owned(), |text, (blank, value)| text.replace(blank, value));
                fs::write(to.join(path), filled)?;
            }
            None => fs::write(to.join(file.path()), file.contents())?,
        }
    }
    // Python leaves such a folder in a checkout where it has run.
    template
        .dirs()
        .filter(|inner| !inner.path().ends_with("__pycache__"))
        .try_for_each(|inner| unpack(inner, to, blanks))
}

/// Unpacks `files` in place of what an earlier build, perhaps by another version, has left in `to`.
pub(super) fn replace(files: &Dir<'_>, to: &Path) -> io::Result<()> {
    if to.exists() {
        fs::remove_dir_all(to)?;
    }
    unpack(files, to, &[])
}

/// Fills the `deps` folder of an interpreter's world: the contract, and the parts of WASI that the SDKs call.
pub(super) fn copy_imports(deps: &Path) -> io::Result<()> {
    unpack(&WASI, deps, &[])?;
    copy_contract(&deps.join("toolcell"), &[".wit"])
}

/// Copies the files of `wit/` whose names have one of these `endings`.
pub(super) fn copy_contract(to: &Path, endings: &[&str]) -> io::Result<()> {
    fs::create_dir_all(to)?;
    let mut files = WIT.files().filter(|file| endings.iter().any(|end| file.path().to_string_lossy().ends_with(end)));
    files.try_for_each(|file| fs::write(to.join(file.path()), file.contents()))
}
