//! Walks random grammars at random, and checks what comes out with an independent JSON parser.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use super::*;

pub fn fits(value: &Value, shape: &Shape) -> bool {
    match (value, shape) {
        (Value::String(text), Shape::Text { max_chars }) => text.chars().count() <= *max_chars,
        (Value::String(text), Shape::OneOf(options)) => options.contains(text),
        (Value::Number(number), Shape::Integer(range)) => {
            number.as_u64().and_then(|number| u32::try_from(number).ok()).is_some_and(|number| range.contains(&number))
        }
        (Value::Array(items), Shape::List { item, length }) => {
            length.contains(&items.len()) && items.iter().all(|value| fits(value, item))
        }
        (Value::Object(object), Shape::Record(fields)) => {
            object.len() == fields.len()
                && fields.iter().all(|(name, shape)| object.get(*name).is_some_and(|value| fits(value, shape)))
        }
        _ => false,
    }
}

pub fn shapes() -> impl Strategy<Value = Shape> {
    let leaf = prop_oneof![
        (0..6_usize).prop_map(|max_chars| Shape::Text { max_chars }),
        prop::collection::vec("[ab\"\\\\\né茶🍵]{0,3}", 1..4).prop_map(Shape::OneOf),
        (0..120_u32, 0..120_u32).prop_map(|(low, more)| Shape::Integer(low..=low + more)),
        Just(Shape::Integer(u32::MAX - 1..=u32::MAX)),
    ];
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            (inner.clone(), 0..3_usize, 0..3_usize).prop_map(|(item, low, more)| Shape::list(item, low..=low + more)),
            prop::collection::vec(inner, 0..3)
                .prop_map(|shapes| Shape::Record(["a", "b\""].into_iter().zip(shapes).collect())),
        ]
    })
}

fn accepts(shape: &Shape, bytes: &[u8]) -> bool {
    let grammar = Grammar::new(shape).unwrap();
    grammar.after(State::default(), bytes).is_some_and(|state| grammar.is_intact(state))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_walk_closes_to_json_of_the_shape(shape in shapes(), picks in prop::collection::vec(any::<usize>(), 0..60)) {
        let grammar = Grammar::new(&shape).unwrap();
        let (mut state, mut text) = (State::default(), Vec::new());
        for pick in picks {
            let ways: Vec<u8> = (0..=u8::MAX).filter(|byte| grammar.advance(state, *byte).is_some()).collect();
            if ways.is_empty() {
                break;
            }
            text.push(ways[pick % ways.len()]);
            state = grammar.advance(state, text[text.len() - 1]).unwrap();
            let closed = String::from_utf8([text.clone(), grammar.closing(state)].concat()).unwrap();
            prop_assert!(fits(&serde_json::from_str(&closed).unwrap(), &shape), "{closed}");
        }
    }

    #[test]
    fn any_printable_text_within_the_bound_is_accepted(text in "\\PC{0,12}") {
        let max_chars = text.chars().count();
        let json = quoted(&text);
        prop_assert_eq!(accepts(&Shape::Text { max_chars }, json.as_bytes()), true);
        prop_assert_eq!(accepts(&Shape::Text { max_chars: max_chars.saturating_sub(1) }, json.as_bytes()), max_chars == 0);
    }

    #[test]
    fn integers_are_accepted_exactly_in_range(low in 0..150_u32, more in 0..150_u32, number in 0..400_u32) {
        let range = low..=low + more;
        prop_assert_eq!(accepts(&Shape::Integer(range.clone()), number.to_string().as_bytes()), range.contains(&number));
    }
}

#[test]
fn broken_characters_are_refused() {
    let refused: [&[u8]; 6] =
        [b"\"\xC0\x80\"", b"\"\xED\xA0\x80\"", b"\"\xE4\xB8\"", b"\"\\ud800\"", b"\"\\x\"", b"\"\n\""];
    for bytes in refused {
        assert!(!accepts(&Shape::Text { max_chars: 9 }, bytes), "{bytes:?}");
    }
    assert!(accepts(&Shape::Text { max_chars: 4 }, br#""caf\u00e9""#));
}

#[test]
fn structure_and_pinned_text_are_dictated() {
    let item =
        Shape::Record(vec![("concept", Shape::OneOf(vec!["tea".into()])), ("culture", Shape::Text { max_chars: 9 })]);
    let grammar = Grammar::new(&Shape::Record(vec![("assertions", Shape::list(item, 1..=2))])).unwrap();
    assert_eq!(grammar.forced(State::default()), br#"{"assertions": [{"concept": "tea", "culture": ""#);
}

#[test]
fn impossible_and_oversized_shapes_are_refused() {
    let digit = Shape::Integer(0..=9);
    let deep = (0..=MAX_LIST_DEPTH).fold(digit.clone(), |item, _| Shape::list(item, 0..=1));
    let huge = Shape::list(Shape::list(digit.clone(), usize::MAX..=usize::MAX), 0..=1);
    let backwards = [Shape::Integer(RangeInclusive::new(2, 1)), Shape::list(digit, RangeInclusive::new(2, 1))];
    for shape in [Shape::OneOf(Vec::new()), deep, huge].iter().chain(&backwards) {
        assert!(Grammar::new(shape).is_err(), "{shape:?}");
    }
}
