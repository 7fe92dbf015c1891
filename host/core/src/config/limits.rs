//! What one call may use. Every default is in this file.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{snippet, units};
use crate::text::size;

const MIB: u64 = 1 << 20;

macro_rules! limits {
    ($($(#[doc = $doc:literal])+ $name:ident: $ty:ty = $default:expr, read by $reader:literal, written by $writer:path;)+) => {
        /// Limits for a call. Each one that is not set falls back: from the call to its component, then to the
        /// host's `[limits]`, then to the default.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct Limits {
            $($(#[doc = $doc])+ #[serde(deserialize_with = $reader)] pub $name: Option<$ty>,)+
        }

        impl Limits {
            $($(#[doc = $doc])+ #[must_use] pub fn $name(mut self, $name: $ty) -> Self {
                self.$name = Some($name);
                self
            })+

            /// These limits, with those of `others` wherever none is set.
            #[must_use]
            pub fn or(self, others: Self) -> Self {
                Self { $($name: self.$name.or(others.$name),)+ }
            }
        }

        /// The `limits` line of a config file that sets these and no others.
        pub fn line_for(limits: &Limits) -> String {
            #[derive(Serialize)]
            struct Written {
                $($name: Option<toml::Value>,)+
            }
            snippet::line("limits", Written { $($name: limits.$name.map($writer),)+ })
        }

        /// [`Limits`] with every one settled.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct Budget {
            $($(#[doc = $doc])+ pub $name: $ty,)+
        }

        impl Budget {
            /// The limits that apply when nothing sets them.
            pub const DEFAULT: Self = Self { $($name: $default,)+ };

            /// This budget with each limit that `limits` sets replaced.
            #[must_use]
            pub fn with(&self, limits: &Limits) -> Self {
                Self { $($name: limits.$name.unwrap_or(self.$name),)+ }
            }

            /// The lower of each limit.
            #[must_use]
            pub fn within(&self, other: &Self) -> Self {
                Self { $($name: self.$name.min(other.$name),)+ }
            }
        }
    };
}

limits! {
    /// Fuel, at about one unit an instruction. The default of 50 billion is some ten seconds of computing.
    fuel: u64 = 50_000_000_000, read by "units::count", written by count_to_toml;
    /// Bytes in all of the guest's memories and tables together. 256 MiB by default.
    memory: u64 = 256 * MIB, read by "units::size", written by size_to_toml;
    /// Time from joining the queue to the result. 30 seconds by default.
    timeout: Duration = Duration::from_secs(30), read by "units::duration", written by duration_to_toml;
    /// Bytes of arguments, as JSON. 4 MiB by default.
    input: u64 = 4 * MIB, read by "units::size", written by size_to_toml;
    /// Bytes of result. 1 MiB by default.
    output: u64 = MIB, read by "units::size", written by size_to_toml;
    /// Bytes written to mounted files. 64 MiB by default.
    file_bytes: u64 = 64 * MIB, read by "units::size", written by size_to_toml;
    /// Files and folders made. 1,000 by default.
    files_created: u64 = 1_000, read by "units::count", written by count_to_toml;
    /// Files and folders open at once. 64 by default.
    open_files: u64 = 64, read by "units::count", written by count_to_toml;
    /// HTTP requests, each redirect included. 100 by default.
    http_requests: u64 = 100, read by "units::count", written by count_to_toml;
    /// Bytes sent and received over HTTP. 32 MiB by default.
    http_bytes: u64 = 32 * MIB, read by "units::size", written by size_to_toml;
    /// Rows from one SQL query. 1,000 by default.
    sql_rows: u64 = 1_000, read by "units::count", written by count_to_toml;
    /// How deep calls made by tools may nest. 8 by default.
    depth: u64 = 8, read by "units::count", written by count_to_toml;
    /// How many calls the tools in one tree may make in all. 100 by default.
    steps: u64 = 100, read by "units::count", written by count_to_toml;
}

/// Calls that may run at once.
pub const DEFAULT_CONCURRENCY: usize = 128;
/// Calls that may wait in the queue.
pub const DEFAULT_QUEUE: usize = 1024;
/// Guest memory for all calls together.
pub const DEFAULT_HOST_MEMORY: u64 = 2048 * MIB;

fn count_to_toml(count: u64) -> toml::Value {
    i64::try_from(count).unwrap_or(i64::MAX).into()
}

fn size_to_toml(bytes: u64) -> toml::Value {
    let in_whole_units = bytes > 0 && bytes.is_multiple_of(1 << 10);
    if in_whole_units { size(bytes).into() } else { count_to_toml(bytes) }
}

fn duration_to_toml(duration: Duration) -> toml::Value {
    humantime::format_duration(duration).to_string().into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;

    #[test]
    fn a_line_reads_back_as_its_limits() {
        let limits = Limits::default().timeout(Duration::from_millis(1500)).memory(3 * MIB).output(1000).steps(0);
        let line = line_for(&limits);
        assert_eq!(line, r#"limits = { memory = "3MiB", timeout = "1s 500ms", output = 1000, steps = 0 }"#);
        assert_eq!(Config::from_toml(&line, "toolcell.toml").unwrap().limits, limits);
    }
}
