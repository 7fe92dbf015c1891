//! Sizes and durations in flags, written as they are in the config.

use std::time::Duration;

use serde::de::value::{Error, StrDeserializer};
use toolcell_core::config::units;

pub(crate) fn size(text: &str) -> Result<usize, Error> {
    let bytes = units::size(StrDeserializer::<Error>::new(text))?.unwrap_or_default();
    Ok(bytes.try_into().unwrap_or(usize::MAX))
}

pub(crate) fn duration(text: &str) -> Result<Duration, Error> {
    units::duration(StrDeserializer::new(text)).map(Option::unwrap_or_default)
}
