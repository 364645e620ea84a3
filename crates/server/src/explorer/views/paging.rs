//! Long lists, a page at a time.

use folkways_core::Result;
use folkways_html::number;
use maud::{Markup, html};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::explorer::problem::Problem;
use crate::explorer::request_context::RequestContext;

const MAX_LIMIT: u32 = 100;

/// How many items to give.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
pub struct Limit(#[schemars(range(min = 1, max = MAX_LIMIT))] u32);

/// How many items to pass over.
#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
pub struct Offset(pub u32);

/// Which part of a list is wanted.
#[derive(Clone, Copy, Serialize, JsonSchema)]
pub struct Window {
    /// How many items were passed over.
    pub offset: usize,
    /// The most that were asked for.
    pub limit: usize,
}

/// A part of a list.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{T}Listing")]
pub struct Listing<T> {
    /// The length of the whole list.
    pub total: usize,
    #[serde(flatten)]
    pub window: Window,
    pub items: Vec<T>,
}

impl Window {
    pub fn new(offset: Option<Offset>, limit: Option<Limit>, usual: u32) -> Result<Self, Problem> {
        match limit.map_or(usual, |limit| limit.0) {
            limit @ 1..=MAX_LIMIT => Ok(Self { offset: offset.unwrap_or_default().0 as usize, limit: limit as usize }),
            _ => Err(Problem::bad(format!("`limit` must be from 1 to {MAX_LIMIT}. Use `offset` for more"))),
        }
    }

    pub fn of<T>(self, all: &[T]) -> &[T] {
        let rest = all.get(self.offset..).unwrap_or_default();
        &rest[..self.limit.min(rest.len())]
    }

    /// Reads the wanted part of `all`.
    pub fn list<A, T>(self, all: &[A], read: impl FnOnce(&[A]) -> Result<Vec<T>>) -> Result<Listing<T>> {
        Ok(Listing { total: all.len(), window: self, items: read(self.of(all))? })
    }

    pub fn pager(self, context: &RequestContext, shown: usize, total: Option<usize>, has_more: bool) -> Markup {
        let at = |offset: usize| {
            context.here_with(&[("offset", &if offset > 0 { offset.to_string() } else { String::new() })])
        };
        let previous = self.offset.min(total.unwrap_or(usize::MAX)).saturating_sub(self.limit);
        html! {
            @if self.offset > 0 || has_more {
                nav.pager aria-label="Pages" {
                    @if self.offset > 0 { a.button rel="prev" href=(at(previous)) { "Previous" } }
                    @if shown > 0 {
                        span.muted.small {
                            (number(self.offset as u64 + 1)) "–" (number((self.offset + shown) as u64))
                            @if let Some(total) = total { " of " (number(total as u64)) }
                        }
                    }
                    @if has_more { a.button rel="next" href=(at(self.offset + self.limit)) { "Next" } }
                }
            }
        }
    }
}

impl<T> Listing<T> {
    pub fn pager(&self, context: &RequestContext) -> Markup {
        let has_more = self.window.offset + self.window.limit < self.total;
        self.window.pager(context, self.items.len(), Some(self.total), has_more)
    }
}
