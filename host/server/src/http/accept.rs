//! What a request's `Accept` header allows.

use http::HeaderMap;
use http::header::ACCEPT;

#[derive(Clone, Copy)]
pub(super) struct Accept {
    pub(super) json: bool,
    pub(super) events: bool,
    /// Server-sent events are asked for by name, and not only through a wildcard.
    pub(super) names_events: bool,
}

impl Accept {
    pub(super) const ONLY_JSON: Self = Self { json: true, events: false, names_events: false };

    /// A header that allows neither type counts for nothing, as HTTP permits.
    pub(super) fn of(headers: &HeaderMap) -> Self {
        let lists = |media_type: &str| {
            let values = headers.get_all(ACCEPT).iter().filter_map(|value| value.to_str().ok());
            values.flat_map(|value| value.split(',')).any(|range| {
                let mut parts = range.split(';').map(str::trim);
                parts.next().is_some_and(|name| name.eq_ignore_ascii_case(media_type))
                    && !parts.any(|part| part.strip_prefix("q=").is_some_and(|weight| weight.parse() == Ok(0.0_f32)))
            })
        };
        let (any, names_events) = (lists("*/*"), lists("text/event-stream"));
        let json = any || lists("application/json") || lists("application/*");
        let events = any || names_events || lists("text/*");
        Self { json: json || !events, events: events || !json, names_events }
    }
}
