//! Social norms in conversations.
