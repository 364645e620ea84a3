//! States a reply's form in words, for a service that ignores the schema or takes none.

use folkways_core::to_json;
use folkways_inference::Shape;

/// The line that ends a question.
pub fn statement(shape: &Shape) -> String {
    format!("\nReply with JSON only, in this form: {}", outline(shape))
}

fn outline(shape: &Shape) -> String {
    match shape {
        Shape::Text { .. } => "\"...\"".into(),
        Shape::OneOf(choices) => Vec::from_iter(choices.iter().map(to_json)).join(" or "),
        Shape::Integer(_) => "<number>".into(),
        Shape::List { item, length } if *length.end() > 1 => format!("[{}, ...]", outline(item)),
        Shape::List { item, .. } => format!("[{}]", outline(item)),
        Shape::Record(fields) => {
            let fields = fields.iter().map(|(name, shape)| format!("\"{name}\": {}", outline(shape)));
            format!("{{{}}}", Vec::from_iter(fields).join(", "))
        }
    }
}
