//! The audits that ask people's questions.
