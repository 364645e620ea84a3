//! How fast and how many at once attempts are sent, and how long a failed one waits.

pub mod backoff;
pub mod concurrency;
pub mod health;
pub mod limiter;
pub mod throttle;
