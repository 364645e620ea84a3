//! The aliases file.

use super::super::name_rules::{NameLine, name_rules};
use super::super::{NameKind, NameRelation};
use super::*;

#[test]
fn rules_are_read_in_order() {
    let file = "# mine\nKind;Name;Rule;Other\nCulture;Persia;SAME;Iran\n\nconcept;green  tea;apart;black tea\n";
    let rule = |kind, name: &str, rule, other: &str, line| NameLine {
        kind,
        name: name.into(),
        rule,
        other: other.into(),
        line,
    };
    let expected = [
        rule(NameKind::Culture, "Persia", NameRelation::Same, "Iran", 3),
        rule(NameKind::Concept, "green tea", NameRelation::Apart, "black tea", 5),
    ];
    assert_eq!(name_rules(source(file)).unwrap(), expected);
}

#[test]
fn a_header_alone_is_no_rules() {
    assert_eq!(name_rules(source("kind,name,rule,other\n# culture,Persia,same,Iran\n")).unwrap(), []);
}

#[test]
fn a_faulty_rule_names_its_line_and_the_choices() {
    let with_row = |row: &str| name_rules(source(format!("kind,name,rule,other\n{row}")));
    assert_refused(with_row("culture,a,equal,b"), "in:2: \"rule\" is \"equal\". Write same or apart.");
    assert_refused(with_row("group,a,same,b"), "in:2: \"kind\" is \"group\". Write culture or concept.");
    assert_refused(with_row("culture,a,same"), "in:2: \"other\" is blank");
}
