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

    /// The keys at hand, unless they are too old to trust.
    pub(super) async fn cached(self: &Arc<Self>) -> Option<Arc<[Key]>> {
        let State { fetched, is_down } = self.state.lock().clone();
        let (at, keys) = fetched.filter(|(at, _)| at.elapsed() < USABLE_FOR)?;
        if at.elapsed() < FRESH_FOR {
            return Some(keys);
        }
        if !is_down {
            return self.refresh().await.or(Some(keys));
        }
        // Nobody waits for an issuer that is known to be down.
        if self.last_fetch.try_lock().is_ok() {
            tokio::spawn(self.clone().fetch_after(Instant::now()));
        }
        Some(keys)
    }

    /// The keys from a fetch that begins from now on. All who wait share one.
    pub(super) async fn refresh(self: &Arc<Self>) -> Option<Arc<[Key]>> {
        // In a task, so that a client who leaves does not stop the fetch that others wait for.
        tokio::spawn(self.clone().fetch_after(Instant::now())).await.ok()?;
        let State { fetched, is_down } = self.state.lock().clone();
        fetched.filter(|_| !is_down).map(|(_, keys)| keys)
    }

    async fn fetch_after(self: Arc<Self>, asked: Instant) {
        let mut last = self.last_fetch.lock().await;
        match *last {
            Some(began) if began >= asked => return,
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
