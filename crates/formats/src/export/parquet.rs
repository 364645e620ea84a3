//! Parquet with typed columns and nested lists. Only one row group is held in memory.

use std::io::Write;
use std::sync::Arc;

use folkways_core::Result;
use parquet::basic::Compression;
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DoubleType, Int64Type};
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use super::columns::{Column, Parts, Read, ValueType};
use super::{Rows, write_error};

const GROUP_ROWS: usize = 10_000;
const GROUP_BYTES: usize = 16 << 20;

pub fn write_parquet<R: serde::Serialize>(out: &mut dyn Write, columns: &[Column<R>], rows: Rows<'_, R>) -> Result<()> {
    let schema = format!("message row {{ {} }}", String::from_iter(columns.iter().map(declaration)));
    let schema = Arc::new(parse_message_type(&schema).map_err(write_error)?);
    let properties = Arc::new(WriterProperties::builder().set_compression(Compression::SNAPPY).build());
    // The writer wants an output that can change threads, so it fills a buffer, which is emptied after each group.
    let mut file = SerializedFileWriter::new(Vec::new(), schema, properties).map_err(write_error)?;
    let mut leaves = Vec::from_iter((0..file.schema_descr().num_columns()).map(|_| Leaf::default()));
    let mut held = 0;
    rows(&mut |row| {
        let mut rest = &mut leaves[..];
        for column in columns {
            let filled = add(&column.read, row, rest);
            rest = &mut rest[filled..];
        }
        held += 1;
        if held == GROUP_ROWS || leaves.iter().map(|leaf| leaf.bytes).sum::<usize>() >= GROUP_BYTES {
            held = 0;
            write_group(&mut file, &mut leaves).map_err(write_error)?;
            out.write_all(&std::mem::take(file.inner_mut())).map_err(write_error)?;
        }
        Ok(())
    })?;
    if held > 0 {
        write_group(&mut file, &mut leaves).map_err(write_error)?;
    }
    out.write_all(&file.into_inner().map_err(write_error)?).map_err(write_error)
}

fn declaration<R>(Column { name, read, .. }: &Column<R>) -> String {
    let list = |element: &str| format!("required group {name} (LIST) {{ repeated group list {{ {element} }} }}");
    if let Some(Parts { texts, number, is_whole }) = read.parts() {
        let texts = String::from_iter(texts.iter().map(|field| format!("required binary {field} (STRING);")));
        let kind = if is_whole { "int64" } else { "double" };
        return list(&format!("required group element {{ {texts} required {kind} {number}; }}"));
    }
    match (read, read.value_type()) {
        (Read::Texts(_), _) => list("required binary element (STRING);"),
        (Read::Time(_), _) => format!("optional int64 {name} (TIMESTAMP(MILLIS,true));"),
        (_, ValueType::Text) => format!("optional binary {name} (STRING);"),
        (_, ValueType::Integer) => format!("optional int64 {name};"),
        (_, ValueType::Real) => format!("optional double {name};"),
        (_, ValueType::Boolean) => format!("optional boolean {name};"),
    }
}

/// One physical column of a row group. Only the values of its own type are filled.
#[derive(Default)]
struct Leaf {
    /// The texts end to end, and where each ends.
    text: Vec<u8>,
    ends: Vec<usize>,
    integers: Vec<i64>,
    reals: Vec<f64>,
    booleans: Vec<bool>,
    /// 1 for a value, and 0 for a null or an empty list.
    defined: Vec<i16>,
    /// 1 where a list goes on.
    repeated: Vec<i16>,
    bytes: usize,
}

impl Leaf {
    fn put<T>(&mut self, values: impl IntoIterator<Item = T>, push: impl Fn(&mut Self, T)) {
        let start = self.defined.len();
        for value in values {
            self.repeated.push(i16::from(self.defined.len() > start));
            self.defined.push(1);
            self.bytes += size_of::<ByteArray>();
            push(self, value);
        }
        if self.defined.len() == start {
            self.repeated.push(0);
            self.defined.push(0);
        }
    }

    fn text(&mut self, text: impl AsRef<str>) {
        self.bytes += text.as_ref().len();
        self.text.extend_from_slice(text.as_ref().as_bytes());
        self.ends.push(self.text.len());
    }

    fn integer(&mut self, number: u64) {
        self.integers.push(i64::try_from(number).unwrap_or(i64::MAX));
    }
}

/// Adds a row's value to the first of `leaves`, and says how many the column has.
fn add<R>(read: &Read<R>, row: &R, leaves: &mut [Leaf]) -> usize {
    match read {
        Read::Text(read) => leaves[0].put(read(row), Leaf::text),
        Read::Integer(read) => leaves[0].put(read(row), Leaf::integer),
        Read::Real(read) => leaves[0].put(read(row), |leaf, value| leaf.reals.push(value)),
        Read::Boolean(read) => leaves[0].put(read(row), |leaf, value| leaf.booleans.push(value)),
        Read::Time(read) => leaves[0].put([read(row).saturating_mul(1000)], Leaf::integer),
        Read::Texts(read) => leaves[0].put(read(row), Leaf::text),
        Read::Attribute(name, kind, read) => leaves[0].put(read(row).get(name), |leaf, value| match kind {
            ValueType::Text => leaf.text(value),
            ValueType::Integer => leaf.integers.push(value.parse().unwrap_or_default()),
            ValueType::Real => leaf.reals.push(value.parse().unwrap_or_default()),
            ValueType::Boolean => leaf.booleans.push(value == "true"),
        }),
        Read::Members(read) => {
            let members = || read(row).iter();
            leaves[0].put(members().map(|member| member.id.to_string()), Leaf::text);
            leaves[1].put(members().map(|member| &member.assertion.concept), Leaf::text);
            leaves[2].put(members().map(|member| &member.assertion.culture), Leaf::text);
            leaves[3].put(members().map(|member| &member.assertion.text), Leaf::text);
            leaves[4].put(members().map(|member| member.freq), Leaf::integer);
        }
        Read::Citations(read) => {
            let sources = || read(row).iter();
            leaves[0].put(sources().map(|source| &source.document), Leaf::text);
            leaves[1].put(sources().map(|source| &source.passage), Leaf::text);
            leaves[2].put(sources().map(|source| source.stance.to_string()), Leaf::text);
            leaves[3].put(sources().map(|source| source.score), |leaf, score| leaf.reals.push(score));
        }
    }
    read.parts().map_or(1, |parts| parts.texts.len() + 1)
}

fn write_group(file: &mut SerializedFileWriter<Vec<u8>>, leaves: &mut [Leaf]) -> Result<(), ParquetError> {
    use parquet::basic::Type;
    let descriptors = file.schema_descr().columns().to_vec();
    let mut group = file.next_row_group()?;
    for (leaf, descriptor) in leaves.iter_mut().map(std::mem::take).zip(descriptors) {
        let Some(mut column) = group.next_column()? else { break };
        let (defined, repeated) =
            (Some(&leaf.defined[..]), (descriptor.max_rep_level() > 0).then_some(&leaf.repeated[..]));
        match descriptor.physical_type() {
            Type::INT64 => column.typed::<Int64Type>().write_batch(&leaf.integers, defined, repeated),
            Type::DOUBLE => column.typed::<DoubleType>().write_batch(&leaf.reals, defined, repeated),
            Type::BOOLEAN => column.typed::<BoolType>().write_batch(&leaf.booleans, defined, repeated),
            _ => {
                let (all, starts) = (ByteArray::from(leaf.text), [&0].into_iter().chain(&leaf.ends));
                let texts = Vec::from_iter(starts.zip(&leaf.ends).map(|(&start, end)| all.slice(start, end - start)));
                column.typed::<ByteArrayType>().write_batch(&texts, defined, repeated)
            }
        }?;
        column.close()?;
    }
    group.close().map(drop)
}
