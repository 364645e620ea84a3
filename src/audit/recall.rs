//! `folkways audit recall`.
