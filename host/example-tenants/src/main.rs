//! A service that runs the same tools for several tenants, each with its own token, grants and rate.
//!
//! ```sh
//! export ACME_TOKEN=$(openssl rand -hex 16) GLOBEX_TOKEN=$(openssl rand -hex 16)
//! cargo run -p toolcell-example-tenants -- tools 127.0.0.1:3000 &
//! curl -H "Authorization: Bearer $ACME_TOKEN" -d '{"key": "city", "text": "Lyon"}' 127.0.0.1:3000/acme/tools/remember
//! ```

mod service;

use std::env;

use anyhow::Context;
use toolcell::Engine;

use self::service::Tenant;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let (tools, address) = env::args().nth(1).zip(env::args().nth(2)).context("usage: tenants TOOLS_DIR ADDRESS")?;
    let token = |variable| env::var(variable).context(variable);

    // A real service would read these from its own database.
    let tenants = [
        Tenant { name: "acme", token: token("ACME_TOKEN")?, allow: "*", rate: "600/min".parse()?, state: 1 << 20 },
        Tenant { name: "globex", token: token("GLOBEX_TOKEN")?, allow: "re*", rate: "10/min".parse()?, state: 4 << 10 },
    ];

    let app = service::app(&Engine::builder().build()?, tools.as_ref(), tenants).await?;
    Ok(axum::serve(tokio::net::TcpListener::bind(address).await?, app).await?)
}
