//! What a reply's headers say about limits and waiting.

use std::time::{Duration, SystemTime};

use http::HeaderMap;

use crate::rate_limit::limiter::Limits;
use crate::reply::fault::LONGEST_WAIT;

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

fn number(headers: &HeaderMap, name: &str) -> Option<f64> {
    text(headers, name)?.parse().ok()
}

/// Services send -1 or 0 where they have no limit to tell.
pub fn limits(headers: &HeaderMap) -> Limits {
    let limit = |name| number(headers, name).filter(|&limit| limit >= 1.0).map(|limit| limit as u64);
    let tokens = ["x-ratelimit-limit-tokens", "x-ratelimit-limit-project-tokens"].into_iter().filter_map(limit).min();
    Limits { requests: limit("x-ratelimit-limit-requests"), tokens, counts_sum: false }
}

pub fn wait(headers: &HeaderMap) -> Option<Duration> {
    let seconds = |seconds| Duration::try_from_secs_f64(seconds).ok();
    let until_date = || {
        let date = httpdate::parse_http_date(text(headers, "retry-after")?).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    };
    number(headers, "retry-after-ms")
        .and_then(|milliseconds| seconds(milliseconds / 1000.0))
        .or_else(|| seconds(number(headers, "retry-after")?))
        .or_else(until_date)
        .map(|wait| wait.min(LONGEST_WAIT))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(pairs: &[(&'static str, &str)]) -> HeaderMap {
        pairs.iter().map(|(name, value)| (http::HeaderName::from_static(name), value.parse().unwrap())).collect()
    }

    #[test]
    fn the_wait_is_read_in_each_form() {
        let wait_of = |pairs| wait(&headers(pairs));
        assert_eq!(wait_of(&[("retry-after-ms", "250"), ("retry-after", "9")]), Some(Duration::from_millis(250)));
        assert_eq!(wait_of(&[("retry-after", "1.5")]), Some(Duration::from_millis(1500)));
        assert_eq!(wait_of(&[("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT")]), Some(Duration::ZERO));
        assert_eq!(wait_of(&[("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT")]), Some(LONGEST_WAIT));
        assert_eq!(wait_of(&[("retry-after", "-1"), ("retry-after-ms", "NaN")]), None);
    }

    #[test]
    fn a_projects_lower_limit_on_tokens_counts() {
        let given = headers(&[("x-ratelimit-limit-tokens", "900"), ("x-ratelimit-limit-project-tokens", "300")]);
        assert_eq!(limits(&given).tokens, Some(300));
    }

    #[test]
    fn limits_of_zero_or_less_are_ignored() {
        let given = headers(&[("x-ratelimit-limit-requests", "-1"), ("x-ratelimit-limit-tokens", "0")]);
        assert_eq!(limits(&given), Limits::default());
    }
}
