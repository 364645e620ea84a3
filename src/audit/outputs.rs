//! `folkways audit outputs`.
