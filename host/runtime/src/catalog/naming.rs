//! Gives each tool of each component a name that no other has.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use toolcell_core::names::{make_valid, snake_case, with_hash};
use toolcell_core::policy::permissions::ToolNames;

/// A tool as its file offers it.
pub(super) struct Claim<'a> {
    pub(super) file: &'a str,
    pub(super) interface: Option<&'a str>,
    pub(super) name: &'a str,
    /// Equal for files that were first seen together.
    pub(super) arrival: u64,
}

type Identity = (String, Option<String>, String);

impl Claim<'_> {
    fn identity(&self) -> Identity {
        (self.file.to_owned(), self.interface.map(str::to_owned), self.name.to_owned())
    }
}

/// The names that tools are serving under, which a later file cannot change.
#[derive(Default)]
pub(super) struct Serving {
    /// A later tool that found its own name taken has no entry, so that it gets that name once it is free.
    listed: HashMap<Identity, String>,
    files: HashSet<String>,
}

impl Serving {
    /// The names for `claims`, in their order, and what is serving then. The `reserved` names belong to native and
    /// composite tools.
    pub(super) fn name(&self, claims: &[Claim<'_>], reserved: &[&str]) -> (Vec<ToolNames>, Self) {
        // Among files that came together, names must not depend on which compiled first.
        let just_loaded = claims.iter().filter(|claim| !self.files.contains(claim.file));
        let rivals: HashSet<_> = just_loaded.map(|claim| (claim.arrival, claim.name)).collect();
        let kept_by = |claim: &Claim<'_>| {
            let listed = self.listed.get(&claim.identity())?.as_str();
            [claim.name, listed].into_iter().all(|name| !rivals.contains(&(claim.arrival, name))).then_some(listed)
        };
        let kept: Vec<_> = claims.iter().map(kept_by).collect();
        let names = assign(claims, &kept, reserved);

        let in_use: HashSet<_> = kept.iter().flatten().copied().collect();
        let mut serving = Self::default();
        for ((claim, kept), names) in claims.iter().zip(&kept).zip(&names) {
            serving.files.insert(claim.file.to_owned());
            if kept.is_some() || !in_use.contains(claim.name) {
                serving.listed.insert(claim.identity(), names.listed.clone());
            }
        }
        (names, serving)
    }

    /// Whether `claim` found its own name in use.
    pub(super) fn found_name_taken(&self, claim: &Claim<'_>) -> bool {
        !self.listed.contains_key(&claim.identity())
    }
}

/// `kept` has, for each claim, the name that it must keep.
fn assign(claims: &[Claim<'_>], kept: &[Option<&str>], reserved: &[&str]) -> Vec<ToolNames> {
    let reserved: HashSet<&str> = reserved.iter().copied().chain(kept.iter().flatten().copied()).collect();
    let in_file = tally(claims.iter().map(|claim| (claim.file, claim.name)));
    let files_with = tally(in_file.keys().map(|(_, name)| *name));

    let name = |claim: &Claim<'_>| {
        let by_interface = claim.interface.map(|interface| format!("{}_{}", snake_case(interface), claim.name));
        let own = by_interface.as_deref().filter(|_| in_file[&(claim.file, claim.name)] > 1).unwrap_or(claim.name);
        let by_file = |name: &str| make_valid(&format!("{}_{name}", claim.file));
        let is_shared = files_with[claim.name] > 1 || reserved.contains(claim.name);

        let mut qualified = vec![by_file(claim.name)];
        qualified.extend(by_interface.iter().flat_map(|name| [make_valid(name), by_file(name)]));
        qualified.dedup();
        let listed = if is_shared { by_file(own) } else { make_valid(own) };
        ToolNames { listed, bare: claim.name.to_owned(), qualified, is_built_in: false }
    };
    let mut names: Vec<_> = claims.iter().map(name).collect();

    // A qualified name can itself be taken, as when `a.wasm` and `b.wasm` have `x`, and `c.wasm` has `a_x`.
    let listed = tally(names.iter().map(|names| names.listed.clone()));
    let mut taken: HashSet<String> =
        listed.keys().cloned().chain(reserved.iter().map(|name| (*name).to_owned())).collect();
    for ((names, claim), kept) in names.iter_mut().zip(claims).zip(kept) {
        if let Some(kept) = kept {
            names.listed = (*kept).to_owned();
        } else if listed[&names.listed] > 1 || reserved.contains(&*names.listed) {
            let mut identity = format!("{}/{}/{}", claim.file, claim.interface.unwrap_or_default(), claim.name);
            while !taken.insert(with_hash(&names.listed, &identity)) {
                identity.push('+');
            }
            names.listed = with_hash(&names.listed, &identity);
        }
    }
    names
}

fn tally<T: Hash + Eq>(items: impl Iterator<Item = T>) -> HashMap<T, usize> {
    let mut counts = HashMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(claims: &[(&str, Option<&str>, &str)], reserved: &[&str]) -> Vec<String> {
        let claims: Vec<_> =
            claims.iter().map(|&(file, interface, name)| Claim { file, interface, name, arrival: 0 }).collect();
        Serving::default().name(&claims, reserved).0.into_iter().map(|names| names.listed).collect()
    }

    #[test]
    fn a_clash_is_settled_by_the_file_or_the_interface() {
        assert_eq!(listed(&[("a", None, "x"), ("7z", None, "x"), ("a", None, "y")], &[]), ["a_x", "_7z_x", "y"]);
        assert_eq!(listed(&[("a", Some("my-one"), "x"), ("a", Some("two"), "x")], &[]), ["my_one_x", "two_x"]);
        assert_eq!(listed(&[("a", None, "x")], &["x"]), ["a_x"]);
    }

    #[test]
    fn names_stay_distinct_when_the_qualified_ones_clash_too() {
        let claims = [("a.b", None, "x"), ("a b", None, "x"), ("c", None, "a_b_x"), ("d", None, "x")];
        let names = listed(&claims, &["d_x"]);
        assert_eq!(names.iter().collect::<HashSet<_>>().len(), claims.len());
        assert!(names.iter().all(|name| toolcell_core::names::is_valid(name) && name != "d_x" && name != "a_b_x"));
    }
}
