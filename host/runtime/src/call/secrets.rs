//! The secrets of a call's caller: those of its section, and those that the call brought.

use std::borrow::Cow;

use toolcell_core::policy::http::usable_secret;
use toolcell_core::redact::Redactor;
use toolcell_core::text::shorten;
use toolcell_core::{BroughtSecrets, ErrorKind, ToolError};

use super::CallState;

/// A shorter value would turn up in ordinary text, and be scrubbed from it.
pub(crate) const MIN_SECRET_CHARS: usize = 8;
const MAX_BROUGHT_BYTES: usize = 16 << 10;
const MAX_BROUGHT: usize = 32;

#[derive(Default)]
pub(crate) struct CallerSecrets {
    /// By name. A configured one that cannot be read has no value, and still keeps a call from bringing its own.
    pub(crate) values: Vec<(String, Option<String>)>,
    pub(crate) redactor: Redactor,
}

/// What the root of a tree of calls brought.
pub(super) struct Brought {
    secrets: CallerSecrets,
    fault: Option<String>,
}

impl CallerSecrets {
    /// Names are compared as those of headers are.
    fn find(&self, name: &str) -> Option<Option<&str>> {
        self.values.iter().rfind(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_deref())
    }
}

impl Brought {
    pub(super) fn new(BroughtSecrets(given): BroughtSecrets) -> Self {
        let (mut values, mut fault) = (Vec::new(), None);
        for (name, value) in given {
            let checked = match usable_secret(&value) {
                _ if values.len() == MAX_BROUGHT => Err("a call may bring only 32"),
                _ if value.len() > MAX_BROUGHT_BYTES => Err("the value is longer than 16KiB"),
                Ok(value) if value.chars().count() < MIN_SECRET_CHARS => Err("it has fewer than 8 characters"),
                checked => checked,
            };
            match checked {
                Ok(value) => values.push((name, Some(value.to_owned()))),
                Err(why) => fault = Some(format!("the secret {:?} cannot be used, as {why}", shorten(&name, 64))),
            }
        }
        let redactor = Redactor::new(values.iter().filter_map(|(_, value)| value.as_deref()));
        let fault = fault.or(redactor.as_ref().err().map(ToString::to_string));
        Self { secrets: CallerSecrets { values, redactor: redactor.unwrap_or_default() }, fault }
    }
}

impl CallState {
    /// Refuses a call that brought a secret which could not be sent or scrubbed.
    pub(crate) fn check_secrets(&self) -> Result<(), ToolError> {
        let Some(fault) = self.brought.as_ref().and_then(|brought| brought.fault.as_ref()) else { return Ok(()) };
        Err(ToolError::of_kind(ErrorKind::Denied, format!("Nothing ran: {fault}."))
            .suggestion("Do not repeat the call. Tell the user."))
    }

    /// The caller's secret `name`, while the call runs. A configured one wins.
    pub(crate) fn secret(&self, name: &str) -> Option<&str> {
        self.tools()?.secrets_of(self.caller()).find(name).or_else(|| self.brought.as_ref()?.secrets.find(name))?
    }

    /// Scrubs all that must not leave this call, while it runs.
    pub(crate) fn redactor(&self) -> Cow<'_, Redactor> {
        self.tools().map_or_else(Cow::default, |tools| self.redactor_with(tools.secrets_of(self.caller())))
    }

    /// The same at any time, given the caller's `configured` secrets.
    pub(crate) fn redactor_with<'a>(&self, configured: &'a CallerSecrets) -> Cow<'a, Redactor> {
        match &self.brought {
            Some(brought) => Cow::Owned(configured.redactor.then(&brought.secrets.redactor)),
            None => Cow::Borrowed(&configured.redactor),
        }
    }
}
