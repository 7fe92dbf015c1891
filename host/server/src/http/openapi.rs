//! The OpenAPI document: the fixed routes of `openapi.json`, and an operation for each of the caller's tools.

use std::sync::Arc;

use axum::extract::State;
use axum::{Extension, Json};
use http::StatusCode;
use serde_json::{Value, json};
use toolcell_core::ToolSpec;
use toolcell_model::{Format, without_large_bounds};

use crate::identity::Identity;
use crate::schema;
use crate::shared::Shared;

const FIXED_PART: &str = include_str!("openapi.json");
const ANY_TOOL: &str = "/v1/tools/{name}/call";

pub(super) async fn document(
    State(shared): State<Arc<Shared>>,
    Extension(identity): Extension<Identity>,
) -> Result<Json<Value>, StatusCode> {
    let mut document: Value = serde_json::from_str(FIXED_PART).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
    document["info"]["version"] = env!("CARGO_PKG_VERSION").into();
    document["components"]["schemas"]["Format"]["enum"] = json!(Format::ALL);
    if identity.name.is_some() {
        document["security"] = json!([{"token": []}]);
    }
    for spec in shared.tools.list(&identity).await {
        add_tool(&mut document, spec);
    }
    Ok(Json(document))
}

fn add_tool(document: &mut Value, spec: ToolSpec) {
    let ToolSpec { name, description, input_schema, output_schema, .. } = without_large_bounds(spec);
    let mut responses = document["paths"][ANY_TOOL]["post"]["responses"].clone();
    if let Some(schema) = output_schema {
        let structured = add_schema(document, &format!("{name}.output"), &schema);
        let result = &mut responses["200"]["content"]["application/json"]["schema"];
        *result = json!({"allOf": [result.take(), {"properties": {"structured": structured}}]});
    }
    let arguments = add_schema(document, &format!("{name}.input"), &input_schema);
    document["paths"][format!("/v1/tools/{name}/call")] = json!({"post": {
        // No fixed operation's id has this prefix.
        "operationId": format!("call_{name}"),
        "description": description,
        "requestBody": {"required": true, "content": {"application/json": {"schema": arguments}}},
        "responses": responses,
    }});
}

/// Gives a reference to the schema.
fn add_schema(document: &mut Value, key: &str, schema: &Value) -> Value {
    let place = format!("/components/schemas/{key}");
    document["components"]["schemas"][key] = schema::moved_to(&place, schema);
    json!({"$ref": format!("#{place}")})
}
