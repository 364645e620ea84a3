//! Keys among a request's extra body fields, at any depth. They are sent to one service, and go nowhere else.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

pub type Body = BTreeMap<String, Value>;

/// A field that holds a key, which `stop_token` does not.
pub fn is_credential(field: &str) -> bool {
    let field = field.to_lowercase().replace('-', "_");
    let endings = [
        "api_key",
        "apikey",
        "secret",
        "password",
        "credentials",
        "access_key",
        "access_token",
        "auth_token",
        "api_token",
    ];
    matches!(&*field, "key" | "token" | "authorization") || endings.iter().any(|end| field.ends_with(end))
}

/// Removes the keys from `body`, and gives them in the same nesting.
pub fn take_credentials(body: &mut Body) -> Body {
    let mut taken = Body::from_iter(body.extract_if(.., |field, _| is_credential(field)));
    taken.extend(body.iter_mut().filter_map(|(field, value)| Some((field.clone(), take_nested(value)?))));
    taken
}

/// Only text counts here, since a schema can have a property that is called "key".
fn take_nested(value: &mut Value) -> Option<Value> {
    if let Value::Array(items) = value {
        let taken = Vec::from_iter(items.iter_mut().map(take_nested));
        return taken.iter().any(Option::is_some).then(|| taken.into());
    }
    let mut taken = Map::new();
    value.as_object_mut()?.retain(|field, value| {
        let is_key = is_credential(field) && value.is_string();
        taken.extend(if is_key { Some(value.take()) } else { take_nested(value) }.map(|key| (field.clone(), key)));
        !is_key
    });
    (!taken.is_empty()).then_some(taken.into())
}

/// Puts what [`take_credentials`] gave into `body`.
pub fn add_credentials(body: &mut Body, credentials: Body) {
    fn add(into: &mut Value, from: Value) {
        match (into, from) {
            (Value::Object(into), Value::Object(from)) => {
                from.into_iter().for_each(|(field, value)| add(into.entry(field).or_insert(Value::Null), value));
            }
            (Value::Array(into), Value::Array(from)) => {
                into.iter_mut().zip(from).for_each(|(into, from)| add(into, from))
            }
            (_, Value::Null) => {}
            (into, from) => *into = from,
        }
    }
    credentials.into_iter().for_each(|(field, value)| add(body.entry(field).or_default(), value));
}

/// The text of each key in `body`.
pub fn credentials_in(body: &Body) -> Vec<String> {
    let (mut open, mut texts) = (Vec::from_iter(take_credentials(&mut body.clone()).into_values()), Vec::new());
    while let Some(value) = open.pop() {
        match value {
            Value::String(text) => texts.push(text),
            Value::Object(fields) => open.extend(fields.into_iter().map(|field| field.1)),
            Value::Array(items) => open.extend(items),
            _ => {}
        }
    }
    texts
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn keys_come_out_at_any_depth_and_go_back() {
        let body = |value| serde_json::from_value::<Body>(value).unwrap();
        let schema = json!({"properties": {"key": {"type": "string"}}});
        let whole =
            body(json!({"token": "a", "schema": schema, "router": {"zone": "b", "logins": [1, {"password": "c"}]}}));
        let mut rest = whole.clone();
        let taken = take_credentials(&mut rest);
        assert_eq!(rest, body(json!({"schema": schema, "router": {"zone": "b", "logins": [1, {}]}})));
        assert_eq!(credentials_in(&whole), ["a", "c"]);
        add_credentials(&mut rest, taken);
        assert_eq!(rest, whole);
    }
}
