//! Numbers as people read them, and the tiles and badges that show them.

use maud::{Markup, html};

/// A colour with a meaning. Each is told from the others with any common colour blindness, in light and dark.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Tone {
    /// Blue.
    #[default]
    Accent,
    /// Pale blue, for a variant of what the accent marks.
    Soft,
    /// Green.
    Good,
    /// Amber.
    Warn,
    /// Red.
    Bad,
    /// Grey.
    Muted,
}

impl Tone {
    /// The class that gives an element, and those inside it, this colour as `--tone`.
    pub fn class(self) -> &'static str {
        match self {
            Self::Accent => "tone-accent",
            Self::Soft => "tone-soft",
            Self::Good => "tone-good",
            Self::Warn => "tone-warn",
            Self::Bad => "tone-bad",
            Self::Muted => "tone-muted",
        }
    }
}

/// One headline figure.
#[derive(Debug, Clone, Default)]
pub struct Tile {
    label: String,
    value: String,
    note: Option<String>,
    link: Option<String>,
    tone: Tone,
}

impl Tile {
    pub fn new(label: impl Into<String>, value: impl Into<String>) -> Self {
        Self { label: label.into(), value: value.into(), ..Self::default() }
    }

    /// A line under the figure.
    pub fn note(self, note: impl Into<String>) -> Self {
        Self { note: Some(note.into()), ..self }
    }

    pub fn link(self, address: impl Into<String>) -> Self {
        Self { link: Some(address.into()), ..self }
    }

    pub fn tone(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }
}

/// A row of tiles that wraps on a narrow screen.
pub fn tiles(tiles: &[Tile]) -> Markup {
    html! {
        dl.tiles {
            @for tile in tiles {
                div.tile.(tile.tone.class()) {
                    dt { @if let Some(link) = &tile.link { a href=(link) { (tile.label) } } @else { (tile.label) } }
                    dd.figure { (tile.value) }
                    @if let Some(note) = &tile.note { dd.note dir="auto" { (note) } }
                }
            }
        }
    }
}

/// A word or two on a tinted ground.
pub fn badge(tone: Tone, text: &str) -> Markup {
    html! { span.badge.(tone.class()) dir="auto" { (text) } }
}

/// A share from 0 to 1 as "42%". Only nothing is "0%", and only everything is "100%".
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        exact if exact.is_nan() => "–".into(),
        exact if exact > 0.0 && exact < 0.1 => "<0.1%".into(),
        exact if exact > 99.9 && exact < 100.0 => ">99.9%".into(),
        exact if exact > 0.0 && exact < 9.95 || exact > 99.0 && exact < 100.0 => format!("{exact:.1}%"),
        exact => format!("{exact:.0}%"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_are_grouped_and_never_round_to_all_or_nothing() {
        assert_eq!(
            [0, 999, 1000, 170_000, 1_234_567].map(folkways_core::number),
            ["0", "999", "1,000", "170,000", "1,234,567"]
        );
        assert_eq!(
            [0.0, 0.0004, 0.042, 0.42, 0.996, 0.9999, 1.0, f64::NAN].map(percent),
            ["0%", "<0.1%", "4.2%", "42%", "99.6%", ">99.9%", "100%", "–"]
        );
    }
}
