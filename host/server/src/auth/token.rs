//! Checking one JWT, and reading its caller.

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::{Jwk, KeyAlgorithm, PublicKeyUse};
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Header, Validation};
use serde::Deserialize;
use serde_json::Value;
use toolcell_core::SignIn;

use crate::identity::Identity;

/// How far the issuer's clock may be from ours.
const LEEWAY_SECONDS: u64 = 30;
/// OpenID Connect's own limit. The subject is repeated in every audit line.
const MAX_SUBJECT_BYTES: usize = 255;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Rejection {
    #[error("This token belongs to no caller.")]
    NotAJwt,
    #[error("This token is not signed with a public key of the issuer.")]
    UnknownSigner,
    #[error("This token {0}.")]
    Claims(&'static str),
    #[error("The issuer's keys cannot be fetched, so this token cannot be checked.")]
    NoKeys,
}

/// A public key that the issuer signs with.
pub(super) struct Key {
    id: Option<String>,
    algorithm: Option<KeyAlgorithm>,
    key: DecodingKey,
}

impl Key {
    /// There is none for a key of another use or of an unknown type, or for a shared one, which anybody could read there.
    pub(super) fn from_jwk(json: &Value) -> Option<Self> {
        let jwk = Jwk::deserialize(json).ok()?;
        let key = DecodingKey::from_jwk(&jwk).ok().filter(|key| key.family() != AlgorithmFamily::Hmac)?;
        let signs = matches!(jwk.common.public_key_use, None | Some(PublicKeyUse::Signature));
        signs.then_some(Self { id: jwk.common.key_id, algorithm: jwk.common.key_algorithm, key })
    }

    fn fits(&self, header: &Header) -> bool {
        self.key.family() == header.alg.family()
            && self.algorithm.is_none_or(|algorithm| algorithm == KeyAlgorithm::from(header.alg))
            && self.id.as_ref().zip(header.kid.as_ref()).is_none_or(|(ours, named)| ours == named)
    }
}

pub(super) fn check(token: &str, header: &Header, keys: &[Key], sign_in: &SignIn) -> Result<Identity, Rejection> {
    let mut validation = Validation::new(header.alg);
    validation.set_issuer(&[&sign_in.issuer]);
    validation.set_audience(&[&sign_in.audience]);
    validation.set_required_spec_claims(&["iss", "aud", "sub", "exp"]);
    (validation.validate_nbf, validation.leeway) = (true, LEEWAY_SECONDS);
    for key in keys.iter().filter(|key| key.fits(header)) {
        let error = match jsonwebtoken::decode::<Value>(token, &key.key, &validation) {
            Ok(decoded) => return identity(&decoded.claims, sign_in.role_claim.as_deref()),
            Err(error) => error,
        };
        return Err(Rejection::Claims(match error.kind() {
            ErrorKind::InvalidSignature => continue,
            ErrorKind::ExpiredSignature => "has expired",
            ErrorKind::ImmatureSignature => "is not valid yet",
            ErrorKind::InvalidIssuer => "is from another issuer",
            ErrorKind::InvalidAudience => "is for another audience",
            ErrorKind::MissingRequiredClaim(_) => "lacks one of the claims iss, aud, sub and exp",
            _ => "is malformed",
        }));
    }
    Err(Rejection::UnknownSigner)
}

fn identity(claims: &Value, role_claim: Option<&str>) -> Result<Identity, Rejection> {
    let subject = claims["sub"].as_str().filter(|subject| (1..=MAX_SUBJECT_BYTES).contains(&subject.len()));
    let subject = subject.ok_or(Rejection::Claims("needs a subject of 1 to 255 bytes"))?;
    let roles = role_claim.map_or_else(Vec::new, |name| roles(claims, name));
    Ok(Identity { name: Some(format!("user:{subject}")), roles })
}

fn roles(claims: &Value, name: &str) -> Vec<String> {
    // The name of a claim may itself have dots, as a URL does.
    match claims.get(name).unwrap_or_else(|| name.split('.').fold(claims, |value, key| &value[key])) {
        Value::String(scopes) if matches!(name, "scope" | "scp") => scopes.split(' ').map(str::to_owned).collect(),
        Value::String(role) => vec![role.clone()],
        Value::Array(roles) => roles.iter().filter_map(Value::as_str).map(str::to_owned).collect(),
        _ => Vec::new(),
    }
}
