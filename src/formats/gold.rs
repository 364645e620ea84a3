//! Questions with people's answers.
