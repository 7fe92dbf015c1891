//! Outgoing HTTP, through `wasi:http`. The rules themselves are in [`toolcell_core::policy::http`].
//!
//! The host follows no redirect. A guest that does so makes a new request, which is checked like any other.

mod dns;
mod exchange;
mod failure;
mod gzip;
mod network;
mod record;
mod scrub;
mod session;

use std::sync::Arc;

use bytes::Bytes;
use futures::stream::BoxStream;
use toolcell_core::config::{Config, ConfigError, error_at};
use toolcell_core::policy::http::HttpPolicy;
use toolcell_core::redact::Redactor;
use wasmtime::component::ResourceTable;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpCtx, WasiHttpCtxView, WasiHttpHooks};

use self::exchange::Exchange;
use self::network::Network;
pub use self::record::propagate_traces;
use self::session::Session;
use super::section::Section;
use crate::call::CallState;

/// These two bound what the host holds for each of a guest's handles.
const MAX_HEADER_BYTES: usize = 32 << 10;
const MAX_WRITE_BYTES: usize = 64 << 10;

/// Answers a request in place of the network. It sees only what the rules allow, and no secret.
pub(crate) type HttpStub = Arc<dyn Fn(http::Request<Vec<u8>>) -> Result<http::Response<Vec<u8>>, String> + Send + Sync>;

/// A body on its way in or out.
type Chunks = BoxStream<'static, Result<Bytes, Error>>;

type Io = Box<dyn Future<Output = Result<(), Error>> + Send>;

/// Where allowed requests go.
#[derive(Clone)]
pub(super) struct Service(Destination);

#[derive(Clone)]
enum Destination {
    Network(Arc<Network>),
    Stub(HttpStub),
}

impl Service {
    pub(super) fn open(config: &Config, stub: Option<HttpStub>) -> Result<Self, ConfigError> {
        Ok(Self(match stub {
            Some(stub) => Destination::Stub(stub),
            None => Destination::Network(Arc::new(Network::configure(config)?)),
        }))
    }
}

/// One component's `http` and `secrets`.
#[derive(Default)]
pub(super) struct Grant {
    section: Section,
    policy: HttpPolicy,
    redactor: Redactor,
    service: Option<Service>,
}

impl Grant {
    pub(super) fn configure(config: &Config, section: Section, service: &Service) -> Result<Self, ConfigError> {
        let policy = HttpPolicy::load(config, &section.name)?;
        let too_long =
            |_| error_at(config, &["component", &section.name, "secrets"], "the values are too long to scrub");
        let redactor = Redactor::new(policy.secret_values()).map_err(too_long)?;
        Ok(Self { section, policy, redactor, service: Some(service.clone()) })
    }

    pub(super) fn allows_changes(&self) -> bool {
        self.policy.allows_changes()
    }

    pub(super) fn has_secrets(&self) -> bool {
        self.policy.has_caller_secrets() || self.secret_values().next().is_some()
    }

    pub(super) fn secret_values(&self) -> impl Iterator<Item = &str> {
        self.policy.secret_values()
    }
}

/// One call's use of HTTP. It allocates nothing until the first request.
pub(super) struct Http {
    ctx: WasiHttpCtx,
    hooks: Hooks,
}

impl Http {
    pub(super) fn prepare(grant: Arc<Grant>, call: Arc<CallState>) -> Self {
        let mut ctx = WasiHttpCtx::new();
        ctx.set_field_size_limit(MAX_HEADER_BYTES);
        Self { ctx, hooks: Hooks { grant, call, session: None } }
    }

    pub(super) fn view<'a>(&'a mut self, table: &'a mut ResourceTable) -> WasiHttpCtxView<'a> {
        WasiHttpCtxView { ctx: &mut self.ctx, hooks: &mut self.hooks, table }
    }
}

struct Hooks {
    grant: Arc<Grant>,
    call: Arc<CallState>,
    session: Option<Arc<Session>>,
}

impl WasiHttpHooks for Hooks {
    fn send_request(
        &mut self,
        request: http::Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Io,
    ) -> Box<dyn Future<Output = Result<(http::Response<WasiBody>, Io), Error>> + Send> {
        let Self { grant, call, session } = self;
        let session = session.get_or_insert_with(|| Arc::new(Session::new(grant.clone(), call.clone())));
        let (head, body) = request.into_parts();
        // Checked now, so that a refusal is on record even if the guest never waits for it.
        let exchange = Exchange::admit(session.clone(), head, options.unwrap_or_default());
        Box::new(async { Ok((exchange?.run(body).await?, Box::new(async { Ok(()) }) as Io)) })
    }

    /// The client derives it from the URL that was checked.
    fn set_host_header(&mut self) -> bool {
        false
    }

    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        MAX_WRITE_BYTES
    }
}
