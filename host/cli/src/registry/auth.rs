//! Signing in to a registry, with the credentials that Docker or Podman keeps.

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use docker_credential::CredentialRetrievalError::{ConfigNotFound, HelperFailure, NoCredentialConfigured};
use docker_credential::{DockerCredential, get_credential, get_podman_credential};
use http_auth::{ChallengeRef, parse_challenges};
use oci_client::Reference;
use oci_client::secrets::RegistryAuth;
use reqwest::header::{HeaderValue, WWW_AUTHENTICATE};
use reqwest::{Client, Response, StatusCode};
use serde_json::Value;
use url::Url;

use crate::download::{self, MAX_DOCUMENT_BYTES};

/// What Docker calls Docker Hub when it asks a credential helper.
const DOCKER_HUB: &str = "https://index.docker.io/v1/";

pub(super) struct Login<'a> {
    reference: &'a Reference,
    /// A user and a password, or why there are none. Public files need none.
    credentials: Result<(String, String), String>,
}

pub(super) fn is_refusal(status: StatusCode) -> bool {
    matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
}

impl<'a> Login<'a> {
    pub(super) fn find(reference: &'a Reference) -> Self {
        let host = reference.registry();
        let found = get_credential(if host == "docker.io" { DOCKER_HUB } else { host });
        let credentials = match found.or_else(|error| get_podman_credential(host).or(Err(error))) {
            Ok(DockerCredential::UsernamePassword(user, password)) => Ok((user, password)),
            Ok(DockerCredential::IdentityToken(_)) => {
                Err("Docker has only an identity token for it, and no password".into())
            }
            // A helper fails when it has nothing, and what it printed may hold a secret.
            Err(ConfigNotFound | NoCredentialConfigured | HelperFailure { .. }) => Err("you are not logged in".into()),
            Err(other) => Err(format!("Docker's credentials cannot be used: {other}")),
        };
        Self { reference, credentials }
    }

    /// What to tell someone whom the registry has refused.
    pub(super) fn refused(&self) -> String {
        let host = self.reference.registry();
        let why =
            self.credentials.as_ref().map_or_else(String::clone, |(user, _)| format!("you are logged in as {user}"));
        format!("{host} refused access, and {why}. Check the name, or run `docker login {host}` or `oras login {host}`")
    }

    pub(super) fn for_push(&self) -> RegistryAuth {
        self.credentials.clone().map_or(RegistryAuth::Anonymous, |(user, password)| RegistryAuth::Basic(user, password))
    }

    /// The `Authorization` that a registry's 401 asks for.
    pub(super) async fn answer(&self, client: &Client, refusal: &Response) -> Result<HeaderValue> {
        let headers = refusal.headers().get_all(WWW_AUTHENTICATE).into_iter();
        let mut challenges = headers.filter_map(|header| parse_challenges(header.to_str().ok()?).ok()).flatten();
        let text = match (challenges.find(|it| it.scheme.eq_ignore_ascii_case("bearer")), &self.credentials) {
            (Some(bearer), _) => format!("Bearer {}", self.token(client, refusal.url(), &bearer).await?),
            (None, Ok((user, password))) => format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}"))),
            (None, Err(_)) => bail!(self.refused()),
        };
        let mut value = HeaderValue::try_from(text).context("the registry's token cannot go in a header")?;
        value.set_sensitive(true);
        Ok(value)
    }

    async fn token(&self, client: &Client, registry: &Url, challenge: &ChallengeRef<'_>) -> Result<String> {
        let parameter = |wanted: &str| {
            let found = challenge.params.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
            found.map(|(_, value)| value.to_unescaped())
        };
        let realm = parameter("realm").and_then(|realm| Url::parse(&realm).ok());
        let realm = realm.filter(|realm| download::may_follow(registry, realm));
        let mut realm = realm.context("the registry does not name an https:// URL to get a token from")?;
        let scope = parameter("scope").unwrap_or_else(|| format!("repository:{}:pull", self.reference.repository()));
        let service = parameter("service").map(|service| ("service", service));
        realm.query_pairs_mut().append_pair("scope", &scope).extend_pairs(service);

        let with_password = |request: reqwest::RequestBuilder, (user, password): &(String, String)| {
            request.basic_auth(user, Some(password))
        };
        let response = self.credentials.iter().fold(client.get(realm), with_password).send().await?;
        ensure!(!is_refusal(response.status()), self.refused());
        let reply = download::body(response, MAX_DOCUMENT_BYTES, None).await.context("cannot get a token")?;
        let reply: Value = serde_json::from_slice(&reply).unwrap_or_default();
        let token = reply["token"].as_str().filter(|token| !token.is_empty()).or(reply["access_token"].as_str());
        token.map(str::to_owned).context("the registry's reply has no token")
    }
}
