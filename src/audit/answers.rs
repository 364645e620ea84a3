//! `folkways audit answers`.
