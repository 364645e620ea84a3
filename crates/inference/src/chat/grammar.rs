//! A shape compiled to an automaton over bytes, which accepts exactly the beginnings of valid replies.
//!
//! It allows one layout, `{"name": [1, 2]}`, so that the structure is forced rather than sampled.
//! No state is a dead end.

use std::ops::RangeInclusive;

use crate::Shape;

/// How deep lists may nest.
const MAX_LIST_DEPTH: usize = 8;
/// The most bytes that a shape may demand, whatever the model writes.
const MAX_DEMANDED_BYTES: usize = 1 << 16;

pub struct Grammar {
    steps: Vec<Step>,
}

enum Step {
    Byte(u8),
    /// The inside of a string, and its closing quote.
    Text {
        max_chars: usize,
    },
    /// One of these JSON strings, sorted. Their quotes keep one from being the start of another.
    Choice(Vec<Vec<u8>>),
    Integer(RangeInclusive<u32>),
    /// After `[`. The next step is the space that follows a comma, and the item comes after that.
    FirstItem {
        depth: usize,
        length: RangeInclusive<usize>,
        end: usize,
    },
    /// After an item: a comma that leads back to `again`, or `]`.
    NextItem {
        depth: usize,
        length: RangeInclusive<usize>,
        again: usize,
    },
}

/// A place in a reply.
#[derive(Debug, Clone, Copy, Default)]
pub struct State {
    step: usize,
    /// Finished items in each open list.
    items: [usize; MAX_LIST_DEPTH],
    /// Characters of a text, bytes of a choice or digits of an integer so far.
    length: usize,
    /// The integer so far, or the first choice that still fits.
    value: u64,
    pending: Pending,
}

/// What an unfinished character needs next.
#[derive(Debug, Clone, Copy, Default)]
enum Pending {
    #[default]
    Nothing,
    Escape,
    HexDigits(u8),
    Utf8 {
        bytes: u8,
        low: u8,
        high: u8,
    },
}

impl Grammar {
    pub fn new(shape: &Shape) -> Result<Self, String> {
        let mut grammar = Self { steps: Vec::new() };
        grammar.compile(shape, 0)?;
        Ok(grammar)
    }

    /// Appends the steps of `shape`, and returns about how many bytes it demands.
    fn compile(&mut self, shape: &Shape, depth: usize) -> Result<usize, String> {
        let demanded = match shape {
            Shape::Text { max_chars } => {
                self.steps.extend([Step::Byte(b'"'), Step::Text { max_chars: *max_chars }]);
                2
            }
            Shape::OneOf(options) => {
                let mut options: Vec<_> = options.iter().map(|option| quoted(option).into_bytes()).collect();
                options.sort();
                let longest = options.iter().map(Vec::len).max().ok_or("a choice has no options")?;
                self.steps.push(Step::Choice(options));
                longest
            }
            Shape::Integer(range) if range.is_empty() => return Err("an integer's range is empty".to_owned()),
            Shape::Integer(range) => {
                self.steps.push(Step::Integer(range.clone()));
                range.start().to_string().len()
            }
            Shape::List { length, .. } if length.is_empty() => {
                return Err("a list's range of lengths is empty".to_owned());
            }
            Shape::List { .. } if depth == MAX_LIST_DEPTH => return Err(format!("lists nest more than {depth} deep")),
            Shape::List { item, length } => {
                let first = self.steps.len() + 1;
                // The second byte keeps a place for the step that needs to know where the list ends.
                self.literal("[? ");
                let item = self.compile(item, depth + 1)?;
                self.steps.push(Step::NextItem { depth, length: length.clone(), again: first + 1 });
                self.steps[first] = Step::FirstItem { depth, length: length.clone(), end: self.steps.len() };
                length.start().saturating_mul(item + 2).max(2)
            }
            Shape::Record(fields) => {
                let mut demanded = self.literal("{");
                for (number, (name, shape)) in fields.iter().enumerate() {
                    let separator = if number == 0 { "" } else { ", " };
                    demanded += self.literal(&format!("{separator}{}: ", quoted(name))) + self.compile(shape, depth)?;
                }
                demanded + self.literal("}")
            }
        };
        if demanded > MAX_DEMANDED_BYTES {
            return Err(format!("it demands more than {MAX_DEMANDED_BYTES} bytes"));
        }
        Ok(demanded)
    }

    fn literal(&mut self, text: &str) -> usize {
        self.steps.extend(text.bytes().map(Step::Byte));
        text.len()
    }

    /// The state after `bytes`, if they may come next.
    pub fn after(&self, state: State, bytes: &[u8]) -> Option<State> {
        bytes.iter().try_fold(state, |state, &byte| self.advance(state, byte))
    }

    fn advance(&self, mut state: State, byte: u8) -> Option<State> {
        let next = state.at(state.step + 1);
        match self.steps.get(state.step)? {
            Step::Byte(expected) => (byte == *expected).then_some(next),
            Step::Text { .. } if byte == b'"' && matches!(state.pending, Pending::Nothing) => Some(next),
            Step::Text { max_chars } => {
                let length = state.length + usize::from(matches!(state.pending, Pending::Nothing));
                (length <= *max_chars).then_some(State { length, pending: state.pending.after(byte)?, ..state })
            }
            Step::Choice(options) => {
                let options = &options[state.value as usize..];
                let written = &options[0][..state.length];
                let mut fitting = options.iter().take_while(|option| option.starts_with(written));
                let skipped = fitting.position(|option| option[state.length] == byte)?;
                let (length, value) = (state.length + 1, state.value + skipped as u64);
                Some(if length == options[skipped].len() { next } else { State { length, value, ..state } })
            }
            Step::Integer(range) if byte.is_ascii_digit() => {
                let value = state.value * 10 + u64::from(byte - b'0');
                let after_leading_zero = state.length > 0 && state.value == 0;
                (!after_leading_zero && begins_one_of(value, range)).then_some(State {
                    length: state.length + 1,
                    value,
                    ..state
                })
            }
            Step::Integer(range) => state.holds_one_of(range).then(|| self.advance(next, byte))?,
            Step::FirstItem { length, end, .. } if byte == b']' => (*length.start() == 0).then_some(state.at(*end)),
            Step::FirstItem { depth, length, .. } => {
                state.items[*depth] = 0;
                (*length.end() > 0).then(|| self.advance(state.at(state.step + 2), byte))?
            }
            Step::NextItem { depth, length, again } => {
                state.items[*depth] += 1;
                match byte {
                    b']' if state.items[*depth] >= *length.start() => Some(next),
                    b',' if state.items[*depth] < *length.end() => Some(state.at(*again)),
                    _ => None,
                }
            }
        }
    }

    /// Whether the reply is valid as it stands.
    pub fn is_intact(&self, state: State) -> bool {
        match &self.steps[state.step..] {
            [] => true,
            [Step::Integer(range)] => state.holds_one_of(range),
            _ => false,
        }
    }

    /// Whether nothing more can follow.
    pub fn is_over(&self, state: State) -> bool {
        state.step == self.steps.len()
    }

    /// Whether the next byte is the model's to choose, inside a string.
    pub fn is_in_text(&self, state: State) -> bool {
        matches!(self.steps.get(state.step), Some(Step::Text { .. }))
    }

    /// The bytes that must come next, up to the next choice.
    pub fn forced(&self, mut state: State) -> Vec<u8> {
        let mut bytes = Vec::new();
        while !self.is_intact(state) {
            let mut ways = (0..=u8::MAX).filter_map(|byte| Some((byte, self.advance(state, byte)?)));
            let (Some((byte, next)), None) = (ways.next(), ways.next()) else { break };
            bytes.push(byte);
            state = next;
        }
        bytes
    }

    /// Bytes that make the reply valid, closing whatever can be closed at once.
    pub fn closing(&self, mut state: State) -> Vec<u8> {
        let mut bytes = Vec::new();
        while !self.is_intact(state) {
            let mut preferred = b"\"]},".iter().copied().chain(0..=u8::MAX);
            let Some((byte, next)) = preferred.find_map(|byte| Some((byte, self.advance(state, byte)?))) else { break };
            bytes.push(byte);
            state = next;
        }
        bytes
    }
}

impl State {
    fn at(self, step: usize) -> Self {
        Self { step, items: self.items, ..Self::default() }
    }

    fn holds_one_of(self, range: &RangeInclusive<u32>) -> bool {
        self.length > 0 && u32::try_from(self.value).is_ok_and(|value| range.contains(&value))
    }
}

impl Pending {
    fn after(self, byte: u8) -> Option<Self> {
        let utf8 = |bytes, low, high| Self::Utf8 { bytes, low, high };
        Some(match (self, byte) {
            (Self::Nothing, b'\\') => Self::Escape,
            (Self::Nothing, b' '..=b'~') => Self::Nothing,
            // The narrow ranges rule out overlong forms, surrogates and what lies past U+10FFFF.
            (Self::Nothing, 0xC2..=0xDF) => utf8(1, 0x80, 0xBF),
            (Self::Nothing, 0xE0) => utf8(2, 0xA0, 0xBF),
            (Self::Nothing, 0xED) => utf8(2, 0x80, 0x9F),
            (Self::Nothing, 0xE1..=0xEF) => utf8(2, 0x80, 0xBF),
            (Self::Nothing, 0xF0) => utf8(3, 0x90, 0xBF),
            (Self::Nothing, 0xF1..=0xF3) => utf8(3, 0x80, 0xBF),
            (Self::Nothing, 0xF4) => utf8(3, 0x80, 0x8F),
            (Self::Utf8 { low, high, .. }, _) if !(low..=high).contains(&byte) => return None,
            (Self::Utf8 { bytes: 1, .. }, _) => Self::Nothing,
            (Self::Utf8 { bytes, .. }, _) => utf8(bytes - 1, 0x80, 0xBF),
            (Self::Escape, b'"' | b'\\' | b'/' | b'n' | b't') => Self::Nothing,
            (Self::Escape, b'u') => Self::HexDigits(4),
            // Half a surrogate pair is not text. The model can write those characters unescaped.
            (Self::HexDigits(4), b'd' | b'D') => return None,
            (Self::HexDigits(1), _) if byte.is_ascii_hexdigit() => Self::Nothing,
            (Self::HexDigits(digits), _) if byte.is_ascii_hexdigit() => Self::HexDigits(digits - 1),
            _ => return None,
        })
    }
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Whether some number in `range` starts with the digits of `start`.
fn begins_one_of(start: u64, range: &RangeInclusive<u32>) -> bool {
    let (low, high) = (u64::from(*range.start()), u64::from(*range.end()));
    if start == 0 {
        return low == 0;
    }
    let scales = (0..10).map(|digits| 10_u64.pow(digits));
    scales.take_while(|scale| start * scale <= high).any(|scale| (start + 1) * scale > low)
}

#[cfg(test)]
pub(super) mod tests;
