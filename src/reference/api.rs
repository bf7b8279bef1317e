//! The reference of the HTTP API, from its OpenAPI description.

use serde_json::Value;

use super::{code, prose, table};

const JSON: &str = "application/json";

pub fn page() -> String {
    let api = andon_server::openapi::describe();
    let mut page =
        "# API reference\n\n[HTTP](../http.md) covers credentials, errors and the event stream. A server \
        gives all this as OpenAPI at `/api/openapi.json`.\n\n## Routes\n"
            .to_owned();
    for (path, methods) in entries(&api["paths"]) {
        page.extend(entries(methods).map(|(method, operation)| route(method, path, operation)));
    }
    page += "\n## Types\n";
    let mut types = Vec::from_iter(entries(&api["components"]["schemas"]));
    types.sort_by_key(|(name, _)| *name);
    for (name, schema) in types {
        let shape = match schema.get("properties") {
            Some(_) => table(["Field", "Type", "Meaning"], fields(schema)),
            None => format!("\nIt is {}.\n", kind(schema)),
        };
        let about = Some(about(schema)).filter(|about| !about.is_empty()).map(|about| format!("\n{about}\n"));
        page += &format!("\n### {name}\n{}{shape}", about.unwrap_or_default());
    }
    page
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

fn words(text: &Value) -> &str {
    text.as_str().unwrap_or_default()
}

fn route(method: &str, path: &str, operation: &Value) -> String {
    let in_query = items(&operation["parameters"]).filter(|parameter| parameter["in"] == "query");
    let rows = in_query.map(|parameter| field(words(&parameter["name"]), &parameter["schema"]));
    let rows = rows.chain(fields(&operation["requestBody"]["content"][JSON]["schema"]));
    let (status, response) = entries(&operation["responses"]).next().unwrap();
    let reply = response["content"][JSON].get("schema").map(|schema| format!(" with {}", kind(schema)));
    format!(
        "\n### `{} {path}`\n\n{}\n{}\nIt answers {status}{}.\n",
        method.to_uppercase(),
        prose(words(&operation["summary"])),
        table([if method == "get" { "Query" } else { "Body" }, "Type", "Meaning"], rows),
        reply.unwrap_or_default(),
    )
}

fn fields(schema: &Value) -> impl Iterator<Item = [String; 3]> {
    entries(&schema["properties"]).map(|(name, schema)| field(name, schema))
}

fn field(name: &str, schema: &Value) -> [String; 3] {
    [code(name), kind(schema), about(schema)]
}

/// That of an optional named type is on the choice that is not null.
fn about(schema: &Value) -> String {
    let mut places = [schema].into_iter().chain(items(&schema["oneOf"]));
    places.find_map(|place| place["description"].as_str()).map(prose).unwrap_or_default()
}

fn kind(schema: &Value) -> String {
    let joined = |parts: Vec<String>, word| parts.join(word);
    if let Some(name) = schema["$ref"].as_str().and_then(|path| path.rsplit('/').next()) {
        return format!("[{name}](#{})", name.to_lowercase());
    }
    if schema["enum"].is_array() {
        return joined(items(&schema["enum"]).map(|word| code(words(word))).collect(), " or ");
    }
    for (key, word) in [("oneOf", " or "), ("anyOf", " or "), ("allOf", " and ")] {
        if schema[key].is_array() {
            return joined(items(&schema[key]).map(kind).collect(), word);
        }
    }
    let plain = |name: &Value| match name.as_str() {
        Some("array") => format!("a list of {}", kind(&schema["items"])),
        Some("object") if schema["properties"].is_object() => {
            let parts = fields(schema).map(|[name, kind, _]| format!("{name}: {kind}"));
            format!("{{ {} }}", joined(parts.collect(), ", "))
        }
        Some("object") if schema["additionalProperties"].is_object() => {
            format!("a map of {}", kind(&schema["additionalProperties"]))
        }
        name => name.unwrap_or("any").to_owned(),
    };
    match &schema["type"] {
        Value::Array(names) => joined(names.iter().map(plain).collect(), " or "),
        name => plain(name),
    }
}
