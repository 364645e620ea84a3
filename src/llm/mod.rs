//! The one gate to the chat model: cache, budget, rate limit, backend, store, and only then the caller's parser.

mod attempt;
mod batch;
mod batch_api;
mod books;
mod budget;
mod confidence;
mod dialect;
mod direct;
mod embedded;
mod envelope;
mod extract;
mod fault;
mod feed;
mod forecast;
mod gate;
mod health;
mod http;
mod label;
mod model;
mod pace;
mod price;
mod request;
mod room;
mod template;
mod throttle;
mod tries;
mod window;

pub use budget::{Caps, Stop};
pub use confidence::{Confidence, Reading, read_label};
pub use extract::items;
pub use feed::{Asker, Outcome};
pub use forecast::{Forecast, Workload};
pub use gate::{Gate, Traffic};
pub use model::Model;
pub use request::{Form, Request, answer_text, estimate_tokens};
pub use template::{Template, fill};
