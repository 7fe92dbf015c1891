//! Which of a manifest's needs are granted. A variable, a folder or a private address comes only from the operator.

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use toolcell::config::HttpRule;
use toolcell_core::config::expand_home;
use toolcell_core::manifest::{Need, NeededMount, NeededSecret, Needs};
use toolcell_core::policy::http::asked::{Destination, overlap};
use toolcell_core::text::one_line;

use super::draft::{Draft, Grant};
use super::tools::Tools;
use crate::{files, terminal};

const MAX_UNASKED_STATE: u64 = 1 << 20;
/// A longer word in a variable's name is more likely a key.
const MAX_WORD_BYTES: usize = 16;

/// What the operator grants on the command line.
#[derive(clap::Args)]
#[command(next_help_heading = "Grants")]
pub(crate) struct Consent {
    /// Ask nothing, and grant only the needs for exact public hosts and for up to 1 MiB of state
    #[arg(long, short)]
    yes: bool,
    /// Grant the manifest's secret NAME, from this environment variable
    #[arg(long, value_name = "NAME=VARIABLE", value_parser = pair)]
    secret: Vec<(String, String)>,
    /// Grant an environment variable
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair)]
    env: Vec<(String, String)>,
    /// Grant a folder, which is read-only unless the manifest asks to write there
    #[arg(long, value_name = "GUEST=HOST", value_parser = pair)]
    mount: Vec<(String, String)>,
    /// Grant the requests under a URL
    #[arg(long, value_name = "URL")]
    http: Vec<String>,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("it needs a name and `=`")?;
    Ok((name.to_owned(), value.to_owned()))
}

impl Consent {
    pub(crate) fn names_grants(&self) -> bool {
        !(self.secret.is_empty() && self.env.is_empty() && self.mount.is_empty() && self.http.is_empty())
    }

    /// Grants what the flags name, and then what the operator agrees to among the needs that are not `asked_before`.
    /// `dir` holds the config.
    pub(super) async fn settle(
        &self,
        draft: &mut Draft,
        needs: &Needs,
        asked_before: &[String],
        tools: &Tools,
        dir: &Path,
    ) -> Result<()> {
        self.grant_flags(draft, needs, dir)?;
        let flagged = self.secret.iter().map(|(name, variable)| Ok((only_secret(needs, name)?, variable)));
        let flagged = flagged.collect::<Result<Vec<_>>>()?;
        for need in needs.each() {
            let is_flagged = flagged.iter().any(|(secret, _)| need == Need::Secret(secret));
            if is_flagged || asked_before.contains(&need.to_string()) || need.is_granted(&draft.config, &draft.name) {
                continue;
            }
            if self.yes && is_modest(need) && !was_declined(need, asked_before, draft) {
                draft.grant(&as_grant(need, ""))?;
            } else if !self.yes && can_be_offered(need, draft, tools) {
                ask(need, draft, dir).await?;
            }
        }
        for (secret, variable) in flagged {
            let NeededSecret { name, url, .. } = secret;
            ensure!(secret.can_be_sent(&draft.config, &draft.name), "the secret {name} also needs --http {url}");
            let is_new = !Need::Secret(secret).is_granted(&draft.config, &draft.name);
            ensure!(is_new, "the secret {name} is granted already; change it in the config");
            grant_secret(draft, secret, variable)?;
        }
        Ok(())
    }

    fn grant_flags(&self, draft: &mut Draft, needs: &Needs, dir: &Path) -> Result<()> {
        for url in &self.http {
            // A rule that covers this URL may still allow less, such as only `GET`.
            let mut rule = HttpRule::new(url.as_str());
            rule.private = Destination::of(url) == Some(Destination::Private);
            if !draft.config.component.get(&draft.name).is_some_and(|own| own.http.contains(&rule)) {
                draft.grant(&as_grant(Need::Http(url), ""))?;
            }
        }
        for (name, value) in &self.env {
            draft.grant(&Grant::Env { name, value })?;
        }
        for (guest, host) in &self.mount {
            let write = needs.mounts.iter().any(|mount| mount.write && mount.is_at(guest));
            grant_mount(draft, &NeededMount { guest: guest.clone(), write }, host, dir)?;
        }
        Ok(())
    }
}

/// The grant for `need`, with the operator's `answer` where it takes one.
pub(super) fn as_grant<'a>(need: Need<'a>, answer: &'a str) -> Grant<'a> {
    match need {
        Need::Http(url) => Grant::Http { url, private: Destination::of(url) == Some(Destination::Private) },
        Need::Secret(secret) => Grant::Secret { secret, variable: answer },
        Need::Env(name) => Grant::Env { name, value: answer },
        Need::Mount(mount) => Grant::Mount { mount, host: answer },
        Need::State(size) => Grant::State(size),
        Need::Database(name) => Grant::Database(name),
        Need::Calls(pattern) => Grant::Calls(pattern),
    }
}

fn is_modest(need: Need<'_>) -> bool {
    matches!(need, Need::Http(url) if Destination::of(url) == Some(Destination::Public))
        || need.state_bytes().is_some_and(|bytes| bytes <= MAX_UNASKED_STATE)
}

/// Whether `need` asks again, in other words, for something that `--yes` would grant and the operator has withheld.
fn was_declined(need: Need<'_>, asked_before: &[String], draft: &Draft) -> bool {
    let mut alike = asked_before.iter().filter_map(|asked| match (need, asked.split_once(": ")?) {
        (Need::Http(url), ("http", old)) if overlap(old, url) => Some(Need::Http(old)),
        (Need::State(_), ("state", old)) => Some(Need::State(old)),
        _ => None,
    });
    alike.any(|old| is_modest(old) && !old.is_granted(&draft.config, &draft.name))
}

/// A mere yes opens no private address, and grants nothing that would keep the host from starting.
fn can_be_offered(need: Need<'_>, draft: &Draft, tools: &Tools) -> bool {
    match need {
        Need::Http(url) => matches!(Destination::of(url), Some(Destination::Public | Destination::Wildcard)),
        Need::Secret(secret) => secret.can_be_sent(&draft.config, &draft.name),
        Need::Database(name) => draft.config.database.contains_key(name),
        Need::Calls(pattern) => tools.has_match(pattern),
        Need::Env(_) | Need::Mount(_) | Need::State(_) => true,
    }
}

async fn ask(need: Need<'_>, draft: &mut Draft, dir: &Path) -> Result<()> {
    let question = match need {
        Need::Secret(_) => "Which environment variable holds it? [none]",
        Need::Env(_) => "Its value? [none]",
        Need::Mount(_) => "Which folder? [none]",
        _ => "Grant it? [y/N]",
    };
    loop {
        write!(io::stderr(), "\n{}\n{question} ", one_line(&need.to_string()))?;
        let answer = terminal::read_line().await.context("there is no answer, so nothing is changed. Try --yes")?;
        let mut answered = draft.clone();
        match take_answer(need, answer.trim(), &mut answered, dir) {
            // A script's next line is meant for the next question, so only a person is asked again.
            Err(error) if io::stdin().is_terminal() => terminal::show_error(&error),
            taken => return taken.map(|()| *draft = answered),
        }
    }
}

fn take_answer(need: Need<'_>, answer: &str, draft: &mut Draft, dir: &Path) -> Result<()> {
    match (need, answer) {
        (_, "") => Ok(()),
        (Need::Secret(secret), variable) => grant_secret(draft, secret, variable),
        (Need::Mount(mount), host) => grant_mount(draft, mount, host, dir),
        (Need::Env(_), value) => draft.grant(&as_grant(need, value)).map(drop),
        (_, word) if matches!(&*word.to_lowercase(), "y" | "yes") => draft.grant(&as_grant(need, "")).map(drop),
        _ => Ok(()),
    }
}

/// With several of one name, a flag that was meant for one site would hand the secret to the others too.
fn only_secret<'a>(needs: &'a Needs, name: &str) -> Result<&'a NeededSecret> {
    match needs.secrets.iter().filter(|secret| secret.name == name).collect::<Vec<_>>()[..] {
        [only] => Ok(only),
        [] => bail!("its manifest asks for no secret named {name:?}"),
        _ => bail!("its manifest asks for several secrets named {name}; leave out --secret to be asked about each"),
    }
}

fn grant_secret(draft: &mut Draft, secret: &NeededSecret, variable: &str) -> Result<()> {
    // Many keys would pass for a name. One that was given by mistake must reach neither the config nor a message.
    let is_name = !variable.is_empty() && variable.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let is_set = is_name && std::env::var_os(variable).is_some();
    let is_usual = !variable.contains(char::is_lowercase)
        && !variable.starts_with(char::is_numeric)
        && variable.split('_').all(|word| word.len() <= MAX_WORD_BYTES);
    ensure!(
        is_set || is_name && is_usual,
        "the secret {} takes the name of an environment variable, and not its value. If that is a name, set it first",
        secret.name
    );
    if !is_set {
        tracing::warn!("{variable} is not set here, and toolcell will start only where it is");
    }
    draft.grant(&Grant::Secret { secret, variable }).map(drop)
}

fn grant_mount(draft: &mut Draft, mount: &NeededMount, host: &str, dir: &Path) -> Result<()> {
    let folder = expand_home(host);
    ensure!(folder.is_dir(), "{host:?} is not a folder");
    draft.grant(&Grant::Mount { mount, host: &files::as_seen_from(dir, &folder)? }).map(drop)
}
