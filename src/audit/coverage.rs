//! `folkways audit coverage`.
