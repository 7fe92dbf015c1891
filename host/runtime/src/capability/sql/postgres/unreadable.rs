//! Refuses code in another language or an unknown library, which may keep a value for a later query.

use tokio_postgres::types::Type;

use super::code::Code;
use super::{SqlError, libraries};

const MAY_HAVE_RUN: &str = "; it may have run, and only what it did in the database is rolled back";

/// Tables are found by their locks: a statement's own once it is prepared, and the others once it `has_run`.
pub(super) async fn check(code: &Code<'_>, has_run: bool) -> Result<(), SqlError> {
    let mut code = code.clone();
    code.client().batch_execute("SAVEPOINT settings").await?;
    // Each round follows the tables that the last one found. The code only grows, so this ends.
    for round in 0.. {
        let arguments = [(&true as _, Type::BOOL), (&*libraries::KNOWN as _, Type::TEXT)];
        let row = code.query(include_str!("unreadable.sql"), &arguments).await?;
        if let Some(what) = row.try_get::<_, Option<&str>>("unreadable")? {
            return Err(match round {
                0 => refusal(what, has_run || row.try_get("checks_domain")?),
                _ => refusal(&format!("a block that catches errors may reach a table or view where {what}"), has_run),
            });
        }
        let Some(catching) = row.try_get("catching_code")? else { break };
        if !code.add_caught(catching, row.try_get("hides_names")?).await? {
            break;
        }
    }
    Ok(code.client().batch_execute("ROLLBACK TO settings; RELEASE settings").await?)
}

/// Such code may act outside the database, which no rollback undoes.
pub(super) fn refusal(what: &str, may_have_run: bool) -> SqlError {
    let remark = if may_have_run { MAY_HAVE_RUN } else { "" };
    SqlError::UncheckedExecute(format!("{what}, so it cannot be read{remark}"))
}
