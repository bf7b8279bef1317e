//! The OpenAPI description, made from the core's table of operations.

use andon_client::wire;
use andon_core::Error;
use andon_core::request::{Effect, Route, Schema};
use serde_json::{Map, Value, json};
use utoipa::{PartialSchema, ToSchema};

pub fn describe() -> Value {
    let (mut paths, mut named) = (json!({}), Vec::new());
    for &route in Route::ALL {
        let method = if route.effect() == Effect::Read { "get" } else { "post" };
        paths[format!("{}{}", wire::PREFIX, route.path())][method] = operation(route, &mut named);
    }
    paths["/api/board/events"]["get"] = event_stream(&mut named);
    paths["/healthz"]["get"] = json!({
        "operationId": "Health",
        "summary": "Say whether a coordinator has passed lately.",
        "security": [],
        "responses": {"200": {"description": "One has."}, "503": {"description": "None has."}},
    });
    paths["/metrics"]["get"] = json!({
        "operationId": "Scrape",
        "summary": "Measure the fleet, for Prometheus.",
        "responses": {
            "200": {"description": "The metrics.", "content": {"application/openmetrics-text": {}}},
            "default": {"$ref": "#/components/responses/Refusal"},
        },
    });
    Error::schemas(&mut named);
    let refusal = json!({"type": "object", "required": ["error"], "properties": {"error": Error::schema()}});
    json!({
        "openapi": "3.1.0",
        "info": {"title": "Andon", "version": env!("CARGO_PKG_VERSION")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "responses": {"Refusal": body("The cause and the next step. Nothing was changed.", refusal)},
            "schemas": Map::from_iter(named.into_iter().map(|(name, schema)| (name, json!(schema)))),
        },
    })
}

fn operation(route: Route, named: &mut Vec<(String, Schema)>) -> Value {
    let (request, reply) = route.schemas(named);
    let mut request = json!(request);
    let in_path = Vec::from_iter(route.path().split('/').filter_map(wire::parameter));
    let mut parameters = Vec::new();
    if let Some(fields) = request.get_mut("properties").and_then(Value::as_object_mut) {
        fields.retain(|name, schema| {
            let is_in_path = in_path.contains(&name.as_str());
            let is_parameter = is_in_path || route.effect() == Effect::Read;
            let place = if is_in_path { "path" } else { "query" };
            parameters.extend(
                is_parameter
                    .then(|| json!({"name": name, "in": place, "required": is_in_path, "schema": schema})),
            );
            !is_parameter
        });
    }
    let success = if route.effect() == Effect::Create { "201" } else { "200" };
    let mut operation = json!({
        "operationId": format!("{route:?}"),
        "summary": request["description"],
        "parameters": parameters,
        "responses": {success: body("Committed.", json!(reply)), "default": {"$ref": "#/components/responses/Refusal"}},
    });
    if route.effect() != Effect::Read {
        operation["requestBody"] = json!({"content": {"application/json": {"schema": request}}});
    }
    if route == Route::Claim {
        operation["responses"]["204"] = json!({"description": "No card is ready."});
    }
    operation
}

fn event_stream(named: &mut Vec<(String, Schema)>) -> Value {
    let mut stream = operation(Route::ListEvents, named);
    stream["operationId"] = "StreamEvents".into();
    stream["summary"] =
        "Follow the event log. Send Last-Event-ID, or `after`, to resume with nothing missed.".into();
    stream["responses"]["200"] =
        json!({"description": "One event in each message.", "content": {"text/event-stream": {}}});
    stream
}

fn body(description: &str, schema: Value) -> Value {
    json!({"description": description, "content": {"application/json": {"schema": schema}}})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_schemas_share_a_name() {
        let mut named = Vec::new();
        Route::ALL.iter().for_each(|route| drop(route.schemas(&mut named)));
        let described = describe();
        for (name, schema) in named {
            assert_eq!(
                described["components"]["schemas"][&name],
                json!(schema),
                "two types are called {name}"
            );
        }
    }
}
