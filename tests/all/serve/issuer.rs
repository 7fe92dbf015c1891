//! An issuer of JWTs on loopback. It signs without the library that checks them.

use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

use crate::network::mock::Mock;

pub(super) const AUDIENCE: &str = "http://127.0.0.1:1/tools/mcp";

pub(super) struct Key {
    pub(super) id: &'static str,
    pair: Ed25519KeyPair,
}

impl Key {
    pub(super) fn new(id: &'static str) -> Self {
        Self { id, pair: Ed25519KeyPair::generate().unwrap() }
    }

    pub(super) fn sign(&self, claims: &Value) -> String {
        jwt(&json!({"alg": "EdDSA", "kid": self.id}), claims, |text| self.pair.sign(text).as_ref().to_vec())
    }

    pub(super) fn jwk(&self) -> Value {
        let x = BASE64_URL_SAFE_NO_PAD.encode(self.pair.public_key());
        json!({"kty": "OKP", "crv": "Ed25519", "kid": self.id, "x": x})
    }
}

pub(super) fn jwt(header: &Value, claims: &Value, sign: impl Fn(&[u8]) -> Vec<u8>) -> String {
    let text = [header, claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    format!("{text}.{}", BASE64_URL_SAFE_NO_PAD.encode(sign(text.as_bytes())))
}

pub(super) struct Issuer {
    pub(super) mock: Mock,
    /// It has a path, as that of one tenant has.
    pub(super) url: String,
}

impl Issuer {
    pub(super) async fn start(keys: Value) -> Self {
        let mock = Mock::start().await;
        let url = mock.at("/realm");
        let metadata = json!({"issuer": url, "jwks_uri": mock.at("/keys")});
        mock.page("/realm/.well-known/openid-configuration", "application/json", metadata);
        let issuer = Self { mock, url };
        issuer.publish(keys);
        issuer
    }

    pub(super) fn publish(&self, keys: Value) {
        self.mock.page("/keys", "application/json", json!({ "keys": keys }));
    }

    pub(super) fn go_down(&self) {
        self.mock.page("/keys", "text/html", "<h1>Down for maintenance</h1>");
    }

    pub(super) fn fetches(&self) -> usize {
        self.mock.requests().iter().filter(|request| *request == "GET /keys").count()
    }

    pub(super) fn config(&self) -> String {
        format!("[auth]\nissuer = '{}'\naudience = '{AUDIENCE}'\nrole_claim = 'realm.roles'\n", self.url)
    }

    pub(super) fn claims(&self, subject: &str, roles: &[&str]) -> Value {
        let far = 4_000_000_000_u64;
        json!({"iss": self.url, "aud": [AUDIENCE, "other"], "sub": subject, "exp": far, "realm": {"roles": roles}})
    }
}
