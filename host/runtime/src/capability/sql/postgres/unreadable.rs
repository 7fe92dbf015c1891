//! Refuses code in another language or an unknown library, which may keep a value for a later query.

use tokio_postgres::types::Type;

use super::code::{Code, NONE, RUNNER_CALL};
use super::{SqlError, libraries};

const MAY_HAVE_RUN: &str = "; it may have run, and only what it did in the database is rolled back";

/// Tables are found by their locks: a statement's own once it is prepared, and the others once it `has_run`.
pub(super) async fn check(code: &Code<'_>, has_run: bool) -> Result<(), SqlError> {
    code.client().batch_execute("SAVEPOINT settings").await?;
    let mut hidden = String::from(NONE);
    // Each round follows the tables that the last one found. The list only grows, so this ends.
    loop {
        let arguments = [(&hidden as _, Type::TEXT), (&true as _, Type::BOOL), (&*libraries::KNOWN as _, Type::TEXT)];
        let row = code.query(include_str!("unreadable.sql"), &arguments).await?;
        if let Some(what) = row.try_get::<_, Option<&str>>("unreadable")? {
            return Err(refusal(what, has_run || row.try_get("checks_domain")?));
        }
        let Some(catching) = row.try_get::<_, Option<&str>>("catching_code")? else { break };
        let arguments = [(&catching as _, Type::TEXT), (&*RUNNER_CALL as _, Type::TEXT), (&hidden as _, Type::TEXT)];
        let found: String =
            code.client().query_typed_one(include_str!("hidden_locks.sql"), &arguments).await?.try_get(0)?;
        if found == hidden {
            break;
        }
        hidden = found;
    }
    Ok(code.client().batch_execute("ROLLBACK TO settings; RELEASE settings").await?)
}

/// Such code may act outside the database, which no rollback undoes.
pub(super) fn refusal(what: &str, may_have_run: bool) -> SqlError {
    let remark = if may_have_run { MAY_HAVE_RUN } else { "" };
    SqlError::UncheckedExecute(format!("{what}, so it cannot be read{remark}"))
}
