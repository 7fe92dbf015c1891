//! Restrictions that bind beside the config's own, so that a misspelt name lifts none.
//!
//! A name that matches nothing may be for a file that is still to come, so it cannot always be refused.

use std::collections::BTreeSet;
use std::sync::Arc;

use toolcell_core::Caller;
use toolcell_core::config::{CallerConfig, Config};
use toolcell_core::names::is_near;
use toolcell_core::policy::permissions::ToolNames;
use toolcell_core::policy::sections;
use toolcell_core::text::list;

#[derive(Clone, Default)]
pub(crate) struct HeldRestrictions {
    /// The configs that were in force before, oldest first. They bind while an edit since the first has left a name that
    /// matches nothing.
    earlier: Vec<Arc<Config>>,
    /// Those names. There are none until the files have been compared with the last edit.
    unmatched_names: Vec<Name>,
    /// Each name that matches nothing, with the listed name of a tool that it misses by one letter.
    near: BTreeSet<(String, String)>,
    callers: Vec<ReplacedCaller>,
}

/// A name by which a config can restrict something.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Name {
    Component(String),
    Tool(String),
    Denied(String),
}

/// A caller's section, removed by the edit that added `successors`. One may be its name misspelt, which nothing
/// can check, so it binds for as long as one of them stays.
#[derive(Clone)]
struct ReplacedCaller {
    name: String,
    section: CallerConfig,
    successors: Vec<String>,
}

/// What there is for a config to name.
pub(crate) struct Loaded<'a> {
    pub(crate) files: &'a [String],
    pub(crate) tools: Vec<&'a ToolNames>,
}

/// The catalog before the one that is being made.
pub(crate) struct Before<'a> {
    pub(crate) config: &'a Config,
    pub(crate) tools: BTreeSet<&'a str>,
}

impl HeldRestrictions {
    pub(crate) fn is_empty(&self) -> bool {
        self.earlier.is_empty() && self.near.is_empty() && self.callers.is_empty()
    }

    /// What holds once `old` has been edited into `new`, until [`Self::reviewed`] finds that every name matches.
    pub(crate) fn after_edit(&self, old: &Config, new: &Config) -> Self {
        let mut held = Self { unmatched_names: Vec::new(), ..self.clone() };
        held.earlier.push(Arc::new(old.clone()));
        let successors: Vec<_> = new.caller.keys().filter(|name| !old.caller.contains_key(*name)).cloned().collect();
        let gone = old.caller.iter().filter(|(name, _)| !new.caller.contains_key(*name));
        held.callers.extend(gone.map(|(name, section)| ReplacedCaller {
            name: name.clone(),
            section: section.clone(),
            successors: successors.clone(),
        }));
        held.callers.retain(|caller| {
            !new.caller.contains_key(&caller.name) && caller.successors.iter().any(|name| new.caller.contains_key(name))
        });
        held
    }

    /// What holds under `config`, given what is `loaded`.
    pub(crate) fn reviewed(&self, config: &Config, loaded: &Loaded<'_>, before: Option<&Before<'_>>) -> Self {
        let unmatched: Vec<_> = names_in(config).into_iter().filter(|name| !loaded.has(name)).collect();
        let unmatched_names: Vec<_> = self.earlier.first().map_or_else(Vec::new, |first| {
            let known = names_in(first);
            unmatched.iter().filter(|name| !known.contains(name)).cloned().collect()
        });

        let named_before = before.map(|before| names_in(before.config)).unwrap_or_default();
        let mut near = BTreeSet::new();
        for name in unmatched.iter().filter(|name| !matches!(name, Name::Component(_))) {
            let written = name.as_str();
            for tool in
                loaded.tools.iter().filter(|tool| is_near(written, &tool.bare) || is_near(written, &tool.listed))
            {
                let pair = (written.to_owned(), tool.listed.clone());
                // A name that has matched one tool is not a misspelling of another that was loaded at the time.
                let was_loaded =
                    named_before.contains(name) && before.is_some_and(|it| it.tools.contains(&*tool.listed));
                if !was_loaded || self.near.contains(&pair) {
                    near.insert(pair);
                }
            }
        }
        let earlier = if unmatched_names.is_empty() { Vec::new() } else { self.earlier.clone() };
        Self { earlier, unmatched_names, near, callers: self.callers.clone() }
    }

    pub(crate) fn earlier(&self) -> impl Iterator<Item = &Config> {
        self.earlier.iter().map(Arc::as_ref)
    }

    /// The `sha256` that an earlier config had. It is not held when only a tool's name is unmatched, since it could
    /// then keep out the very file that has that tool.
    pub(crate) fn pin_of(&self, component: &str) -> Option<&str> {
        let applies = self.unmatched_names.is_empty()
            || self.unmatched_names.iter().any(|name| matches!(name, Name::Component(_)));
        let mut newest_first = self.earlier.iter().rev().filter(|_| applies);
        newest_first.find_map(|config| config.component.get(component)?.sha256.as_deref())
    }

    /// The names in the config that are taken for `tool`.
    pub(crate) fn misspellings_of<'a>(&'a self, tool: &'a ToolNames) -> impl Iterator<Item = &'a str> {
        self.near.iter().filter(|(_, listed)| *listed == tool.listed).map(|(written, _)| written.as_str())
    }

    /// The sections that `caller` had until they were replaced.
    pub(crate) fn sections_of<'a>(&'a self, caller: Caller<'a>) -> impl Iterator<Item = &'a CallerConfig> {
        self.callers
            .iter()
            .filter(move |replaced| sections::is_for(&replaced.name, caller))
            .map(|replaced| &replaced.section)
    }

    /// The names that the token of `section` had before, whose counts go on.
    pub(crate) fn former_names<'a>(&'a self, section: &'a CallerConfig) -> impl Iterator<Item = &'a str> {
        let has_its_token =
            |replaced: &&ReplacedCaller| section.token.is_some() && replaced.section.token == section.token;
        self.callers.iter().filter(has_its_token).map(|replaced| replaced.name.as_str())
    }

    /// What the operator is told.
    pub(crate) fn warnings(&self) -> Vec<String> {
        let unmatched_names = (!self.unmatched_names.is_empty()).then(|| {
            let names = list(self.unmatched_names.iter().map(|name| format!("`{}`", name.as_str())), "or");
            format!("while nothing matches {names}, the restrictions that the config had before stay in force")
        });
        let near = (self.near.iter())
            .map(|(written, tool)| format!("while nothing matches `{written}`, its restrictions bind {tool}"));
        let callers = self.callers.iter().map(|ReplacedCaller { name, successors, .. }| {
            let successors = list(successors, "or");
            format!("{successors} may be a slip for the caller {name}, who keeps the same restrictions until a restart")
        });
        unmatched_names.into_iter().chain(near).chain(callers).collect()
    }
}

impl Name {
    fn as_str(&self) -> &str {
        let (Self::Component(name) | Self::Tool(name) | Self::Denied(name)) = self;
        name
    }
}

impl Loaded<'_> {
    fn has(&self, name: &Name) -> bool {
        match name {
            Name::Component(name) => self.files.contains(name),
            Name::Tool(name) => self.tools.iter().any(|tool| tool.all().any(|own| own == name)),
            Name::Denied(pattern) => self.tools.iter().any(|tool| tool.is_bound_by(pattern)),
        }
    }
}

fn names_in(config: &Config) -> BTreeSet<Name> {
    let denied = config.caller.values().flat_map(|caller| &caller.deny);
    (config.component.keys().cloned().map(Name::Component))
        .chain(config.tool.keys().cloned().map(Name::Tool))
        .chain(denied.cloned().map(Name::Denied))
        .collect()
}
