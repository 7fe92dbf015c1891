//! The issuer's keys, cached, and fetched again as they rotate.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until, timeout};
use toolcell_core::SignIn;
use toolcell_core::text::{one_line, shorten};

use super::discovery::{FetchError, fetch_keys};
use super::token::Key;

/// Older keys are fetched again, so that one which was withdrawn stops working.
const FRESH_FOR: Duration = Duration::from_secs(5 * 60);
/// Keys in use are fetched before then, so that no request waits.
const FETCH_AHEAD_AFTER: Duration = Duration::from_secs(4 * 60);
/// While the issuer is down, those who have signed in go on for this long.
const USABLE_FOR: Duration = Duration::from_secs(60 * 60);
/// Anybody can send a token that names an unknown key, so this bounds the load on the issuer.
const BETWEEN_FETCHES: Duration = Duration::from_secs(1);
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct IssuerKeys {
    issuer: String,
    jwks_url: Option<String>,
    state: Mutex<State>,
    /// When the last fetch began. It is held during a fetch.
    last_fetch: tokio::sync::Mutex<Option<Instant>>,
}

#[derive(Clone, Default)]
struct State {
    fetched: Option<(Instant, Arc<[Key]>)>,
    /// The last fetch failed.
    is_down: bool,
}

impl IssuerKeys {
    pub(super) fn new(SignIn { issuer, jwks_url, .. }: &SignIn) -> Self {
        let (state, last_fetch) = Default::default();
        Self { issuer: issuer.clone(), jwks_url: jwks_url.clone(), state, last_fetch }
    }

    pub(super) fn are_for(&self, sign_in: &SignIn) -> bool {
        self.issuer == sign_in.issuer && self.jwks_url == sign_in.jwks_url
    }

    /// The keys to try first, unless there are none that are recent enough to trust.
    pub(super) async fn cached(self: &Arc<Self>) -> Option<Arc<[Key]>> {
        let State { fetched, is_down } = self.state.lock().clone();
        let age = fetched.map_or(Duration::MAX, |(at, _)| at.elapsed());
        // A fetch that is under way will do.
        let fetch = || tokio::spawn(self.clone().fetch_unless_begun(Instant::now(), FETCH_TIMEOUT));
        // Nobody waits for an issuer that is known to be down.
        if age >= FRESH_FOR && !is_down {
            fetch().await.ok()?;
        } else if (FETCH_AHEAD_AFTER..USABLE_FOR).contains(&age) && self.last_fetch.try_lock().is_ok() {
            drop(fetch());
        }
        let fetched = self.state.lock().fetched.clone();
        fetched.filter(|(at, _)| at.elapsed() < USABLE_FOR).map(|(_, keys)| keys)
    }

    /// The keys from a fetch that begins from now on. All who wait share one.
    pub(super) async fn refresh(self: &Arc<Self>) -> Option<Arc<[Key]>> {
        // In a task, so that a client who leaves does not stop the fetch that others wait for.
        tokio::spawn(self.clone().fetch_unless_begun(Instant::now(), Duration::ZERO)).await.ok()?;
        let State { fetched, is_down } = self.state.lock().clone();
        fetched.filter(|_| !is_down).map(|(_, keys)| keys)
    }

    /// Fetches the keys, unless a fetch began at most `before` the time when they were `asked` for.
    async fn fetch_unless_begun(self: Arc<Self>, asked: Instant, before: Duration) {
        let mut last = self.last_fetch.lock().await;
        match *last {
            Some(began) if began + before >= asked => return,
            Some(began) => sleep_until(began + BETWEEN_FETCHES).await,
            None => {}
        }
        *last = Some(Instant::now());
        let fetched = timeout(FETCH_TIMEOUT, fetch_keys(&self.issuer, self.jwks_url.as_deref())).await;
        let fetched = fetched.unwrap_or(Err(FetchError::TooSlow));
        let mut state = self.state.lock();
        let was_down = std::mem::replace(&mut state.is_down, fetched.is_err());
        match fetched {
            Ok(keys) => {
                state.fetched = Some((Instant::now(), keys.into()));
                if was_down {
                    tracing::info!("the keys of {} can be fetched again", self.issuer);
                }
            }
            Err(cause) if !was_down => {
                let cause = cause.to_string();
                tracing::warn!("cannot fetch the keys of {}: {}", self.issuer, one_line(&shorten(&cause, 500)));
            }
            Err(_) => {}
        }
    }
}
