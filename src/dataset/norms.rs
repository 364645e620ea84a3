//! Norms in conversations.
