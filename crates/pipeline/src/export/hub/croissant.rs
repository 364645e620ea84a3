//! Croissant 1.0 metadata, through which tools can read the folder's tables.

use folkways_formats::export::columns::{Column, Parts, Read, ValueType};
use folkways_formats::export::folder::Written;
use serde_json::{Map, Value, json};

use super::card::Card;
use super::method::date;
use super::{CLAIMS, RAW};

/// The terms of the standard context that stand for `cr:` and their own name.
const TERMS: &str = "citeAs column equivalentProperty extract field fileObject fileProperty fileSet format includes \
    isLiveDataset jsonPath key md5 parentField path recordSet references regex repeated replace samplingRate separator \
    source subField transform";

pub fn describe(card: &Card<'_>, claims: &Written, raw: &Written) -> Value {
    let mut dataset = json!({
        "@context": context(),
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": card.title.slug(),
        "alternateName": card.title.name,
        "description": card.summary(),
        "keywords": ["culture", "commonsense", "folkways"],
        "rai:dataLimitations": card.limits(),
        "distribution": [file(CLAIMS, claims), file(RAW, raw)],
        "recordSet": [
            records(&card.columns.0, "claims", "One sentence about a concept in a culture, with its evidence.", CLAIMS),
            records(&card.columns.1, "raw", "Each occurrence of each member of a claim, with its source.", RAW),
        ],
    });
    if let Some(licence) = &card.title.licence {
        dataset["license"] = licence.url().unwrap_or_else(|| licence.id.clone()).into();
    }
    if let Some(last) = card.history.last_change() {
        dataset["dateCreated"] = date(last).into();
    }
    dataset
}

fn context() -> Map<String, Value> {
    let mut context = Map::from_iter(TERMS.split(' ').map(|term| (term.to_owned(), format!("cr:{term}").into())));
    let rest = [
        ("@language", json!("en")),
        ("@vocab", json!("https://schema.org/")),
        ("sc", json!("https://schema.org/")),
        ("cr", json!("http://mlcommons.org/croissant/")),
        ("rai", json!("http://mlcommons.org/croissant/RAI/")),
        ("dct", json!("http://purl.org/dc/terms/")),
        ("conformsTo", json!("dct:conformsTo")),
        ("data", json!({"@id": "cr:data", "@type": "@json"})),
        ("dataType", json!({"@id": "cr:dataType", "@type": "@vocab"})),
        ("examples", json!({"@id": "cr:examples", "@type": "@json"})),
    ];
    context.extend(rest.map(|(term, meaning)| (term.to_owned(), meaning)));
    context
}

fn file_id(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn file(path: &str, written: &Written) -> Value {
    json!({
        "@type": "cr:FileObject",
        "@id": file_id(path),
        "name": file_id(path),
        "contentUrl": path,
        "contentSize": format!("{} B", written.bytes),
        "encodingFormat": "application/x-parquet",
        "sha256": written.sha256,
    })
}

fn records<R>(columns: &[Column<R>], name: &str, about: &str, path: &str) -> Value {
    let fields = Vec::from_iter(columns.iter().map(|column| field(name, column, path)));
    json!({"@type": "cr:RecordSet", "@id": name, "name": name, "description": about, "field": fields})
}

fn field<R>(records: &str, column: &Column<R>, path: &str) -> Value {
    let id = format!("{records}/{}", column.name);
    let source = json!({"fileObject": {"@id": file_id(path)}, "extract": {"column": column.name}});
    let mut field = json!({"@type": "cr:Field", "@id": id, "name": column.name, "description": column.about});
    if matches!(column.read, Read::Texts(_)) || column.read.parts().is_some() {
        field["repeated"] = true.into();
    }
    if let Some(Parts { texts, number, is_whole }) = column.read.parts() {
        let part = |(name, data_type): (&str, &str)| {
            let mut source = source.clone();
            source["transform"] = json!({"jsonPath": name});
            json!({"@type": "cr:Field", "@id": format!("{id}/{name}"), "name": name, "dataType": data_type, "source": source})
        };
        let number = (number, if is_whole { "sc:Integer" } else { "sc:Float" });
        field["subField"] = texts.iter().map(|&name| (name, "sc:Text")).chain([number]).map(part).collect();
        return field;
    }
    let data_type = match column.read.value_type() {
        _ if matches!(column.read, Read::Time(_)) => "sc:Date",
        ValueType::Integer => "sc:Integer",
        ValueType::Real => "sc:Float",
        ValueType::Boolean => "sc:Boolean",
        ValueType::Text => "sc:Text",
    };
    field["dataType"] = data_type.into();
    field["source"] = source;
    field
}
