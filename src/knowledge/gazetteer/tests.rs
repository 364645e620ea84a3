//! Tests of the gazetteer.
