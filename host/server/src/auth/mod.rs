//! Sign-in: the server as an OAuth resource server, which checks an issuer's JWTs. It issues none and passes none on.

mod discovery;
mod keys;
mod token;

use std::sync::Arc;

use jsonwebtoken::crypto::CryptoProvider;
use parking_lot::Mutex;
use serde_json::{Value, json};
use toolcell_core::SignIn;

pub(crate) use self::discovery::{METADATA_PATH, metadata_url};
use self::keys::IssuerKeys;
pub(crate) use self::token::Rejection;
use crate::ServerError;
use crate::identity::Identity;

/// Keeps the issuer's keys for as long as the config names the same issuer.
#[derive(Default)]
pub(crate) struct Verifier(Mutex<Option<Arc<IssuerKeys>>>);

impl Verifier {
    pub(crate) async fn identify(&self, sign_in: &SignIn, token: &str) -> Result<Identity, Rejection> {
        let header = jsonwebtoken::decode_header(token).map_err(|_| Rejection::NotAJwt)?;
        if let Err(error) = check_backend() {
            tracing::error!("{error}");
            return Err(Rejection::NoKeys);
        }
        let issuer = self.keys_of(sign_in);
        if let Some(keys) = issuer.cached().await {
            match token::check(token, &header, &keys, sign_in) {
                // The issuer may have a new key.
                Err(Rejection::UnknownSigner) => {}
                verdict => return verdict,
            }
        }
        token::check(token, &header, &issuer.refresh().await.ok_or(Rejection::NoKeys)?, sign_in)
    }

    fn keys_of(&self, sign_in: &SignIn) -> Arc<IssuerKeys> {
        let mut known = self.0.lock();
        known.take_if(|keys| !keys.are_for(sign_in));
        known.get_or_insert_with(|| Arc::new(IssuerKeys::new(sign_in))).clone()
    }
}

/// `jsonwebtoken` panics unless the program has exactly one backend, or has installed one. That choice is the program's.
pub(crate) fn check_backend() -> Result<(), ServerError> {
    const NEEDED: &str = "[auth] needs one backend for jsonwebtoken: turn on the feature `jwt-aws-lc` of \
        toolcell-server, or call `CryptoProvider::install_default` if the program has two";
    CryptoProvider::try_get_default().map(drop).ok_or_else(|| ServerError::Setting(NEEDED.to_owned()))
}

/// The protected resource metadata of RFC 9728, from which a client learns where to sign in.
pub(crate) fn metadata(sign_in: &SignIn) -> Value {
    let mut metadata = json!({
        "resource": sign_in.audience,
        "authorization_servers": [sign_in.issuer],
        "bearer_methods_supported": ["header"],
    });
    if !sign_in.scopes_supported.is_empty() {
        metadata["scopes_supported"] = json!(sign_in.scopes_supported);
    }
    metadata
}
