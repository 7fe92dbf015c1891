//! Does exactly what it is told with files and databases, so that tests see what the host allows.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom, Write};

use toolcell_sdk::{Result, ToolError, Value, json, sql, tool};
use wasip2::filesystem::preopens::get_directories;
use wasip2::filesystem::types::{DescriptorFlags, DescriptorType, NewTimestamp, OpenFlags, PathFlags};

/// Runs one file operation on `path`. Some take a second path, `to`, or a number, `n`.
#[tool]
fn file(op: String, path: String, #[serde(default)] to: String, #[serde(default)] n: u32) -> Result<Value> {
    let filler = || vec![b'x'; n as usize];
    let create = || File::options().create(true).write(true).truncate(false).open(&path);
    match op.as_str() {
        "read" => return Ok(fs::read_to_string(path)?.into()),
        "read_or_not" => return Ok(fs::read_to_string(path).is_ok().into()),
        "probe_and_fail" => {
            (0..n).for_each(|index| drop(fs::read(format!("{path}{index}"))));
            if !to.is_empty() {
                drop(fs::write(to, ""));
            }
            return Err(ToolError::new("The report is not ready.").suggestion("Ask again at noon.").retryable());
        }
        "list" => return Ok(fs::read_dir(path)?.try_fold(0, |count, entry| entry.map(|_| count + 1))?.into()),
        "write" => fs::write(path, filler())?,
        "append" => File::options().append(true).open(path)?.write_all(&filler())?,
        "rewrite" => (0..n).try_for_each(|_| fs::write(&path, [0; 100]))?,
        "set_len" => create()?.set_len(n.into())?,
        "write_far" => {
            let mut file = create()?;
            file.seek(SeekFrom::Start(n.into()))?;
            file.write_all(b"x")?;
        }
        "touch" => File::open(path)?.set_modified(std::time::UNIX_EPOCH)?,
        "remove" => fs::remove_file(path)?,
        "remove_dir" => fs::remove_dir(path)?,
        "rename" => fs::rename(path, to)?,
        "rename_beside_draft" => {
            let _draft = File::create(std::path::Path::new(&to).with_file_name(".toolcell-draft"))?;
            fs::rename(path, to)?;
        }
        "write_and_rename" => fs::write(&path, filler()).and_then(|()| fs::rename(&path, to))?,
        "write_and_remove" => (0..n).try_for_each(|_| fs::write(&path, "x").and_then(|()| fs::remove_file(&path)))?,
        "hard_link" => fs::hard_link(path, to)?,
        "make_files" => (0..n).try_for_each(|index| fs::write(format!("{path}/{index}"), ""))?,
        "make_dirs" => (0..n).try_for_each(|index| fs::create_dir(format!("{path}/{index}")))?,
        "hold_open" => drop((0..n).map(|_| File::open(&path)).collect::<Result<Vec<_>, _>>()?),
        "hold_listings" => drop((0..n).map(|_| fs::read_dir(&path)).collect::<Result<Vec<_>, _>>()?),
        "reopen" => (0..n).try_for_each(|_| File::open(&path)?.read(&mut [0]).map(drop))?,
        _ => return Err(format!("no operation {op}").into()),
    }
    Ok("done".into())
}

/// Like `file`, for what `std` cannot ask of WASI. Paths start at the first mount.
#[tool]
fn wasi(op: String, path: String, #[serde(default)] to: String, #[serde(default)] n: u32) -> Result<()> {
    let (root, _) = get_directories().into_iter().next().ok_or("no mount")?;
    let open = |flags| root.open_at(PathFlags::empty(), &path, flags, DescriptorFlags::READ);
    match op.as_str() {
        "open" => drop(open(OpenFlags::empty())?),
        "is_folder" => {
            let is_folder = root.stat_at(PathFlags::empty(), &path)?.type_ == DescriptorType::Directory;
            is_folder.then_some(()).ok_or("not a folder")?;
        }
        "touch" => root.set_times_at(PathFlags::SYMLINK_FOLLOW, &path, NewTimestamp::Now, NewTimestamp::Now)?,
        "symlink" => root.symlink_at(&to, &path)?,
        "write_at" => drop(open(OpenFlags::CREATE)?.write(b"x", n.into())?),
        "hold_streams" => {
            drop((0..n).map(|_| open(OpenFlags::empty())?.read_via_stream(0)).collect::<Result<Vec<_>, _>>()?);
        }
        _ => return Err(format!("no operation {op}").into()),
    }
    Ok(())
}

/// Runs one statement. A blob is an array of bytes, and a failure's text starts with its kind.
#[tool]
fn query(database: String, sql: String, #[serde(default)] parameters: Vec<Value>, limit: Option<u32>) -> Result<Value> {
    let parameters: Vec<sql::Value> = parameters.into_iter().map(from_json).collect::<Result<_>>()?;
    let table = sql::query(&database, &sql, &parameters, limit)
        .map_err(|error| ToolError::new(format!("{}: {error}", error.kind().unwrap_or_default())))?;
    let columns: Value = table.columns.iter().map(|column| json!([column.name, column.type_name])).collect();
    let rows: Value = table.rows.into_iter().map(|row| row.into_iter().map(to_json).collect::<Value>()).collect();
    Ok(json!({ "columns": columns, "rows": rows, "truncated": table.truncated, "changed": table.changed }))
}

/// The granted databases.
#[tool]
fn databases() -> Result<Value> {
    Ok(sql::databases()?.iter().map(|database| json!([database.name, database.dialect, database.writable])).collect())
}

fn from_json(value: Value) -> Result<sql::Value> {
    Ok(match value {
        Value::Bool(boolean) => boolean.into(),
        Value::Number(number) => number.as_i64().map_or_else(|| number.as_f64().into(), Into::into),
        Value::String(text) => text.into(),
        other => toolcell_sdk::serde_json::from_value::<Option<Vec<u8>>>(other)?.into(),
    })
}

fn to_json(cell: sql::Value) -> Value {
    match cell {
        sql::Value::Null => Value::Null,
        sql::Value::Boolean(boolean) => boolean.into(),
        sql::Value::Integer(integer) => integer.into(),
        sql::Value::Real(real) => real.into(),
        sql::Value::Text(text) => text.into(),
        sql::Value::Blob(bytes) => bytes.into(),
    }
}

toolcell_sdk::export!(file, wasi, query, databases);
