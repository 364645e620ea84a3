//! Tables of cultural values.
