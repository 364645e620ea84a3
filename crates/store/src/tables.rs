//! A handle for each group of tables. Its queries are in the modules that own those tables.

use std::ops::Deref;

use crate::Store;

macro_rules! handles {
    ($($(#[$doc:meta])* $accessor:ident: $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $name<'a>(pub(crate) &'a Store);

        impl Deref for $name<'_> {
            type Target = Store;

            fn deref(&self) -> &Store {
                self.0
            }
        }

        impl Store {
            $(#[$doc])*
            pub fn $accessor(&self) -> $name<'_> {
                $name(self)
            }
        }
    )*};
}

handles! {
    /// Spend by model, and replies that wait for a price.
    accounts: Accounts,
    /// Replies as they came, how they were asked for, and failures.
    replies: Replies,
    /// Batches that a service is working on.
    batches: Batches,
    /// Attempts that are on the workers' queue.
    queued: QueuedAttempts,
    /// Raw assertions, parsed from replies.
    raw: RawAssertions,
    /// What imported files bring.
    imports: Imports,
    /// The claims, with their scores, flags and review laid over them.
    claims: Claims,
    /// People's verdicts, and review sheets.
    review: Verdicts,
    /// Models' scores and flags.
    scores: Verifications,
    /// What a refresh or a merge takes from other datasets.
    lineage: Lineage,
    /// Passages of conversations, and the norms found in them.
    conversations: Conversations,
    /// Embeddings and NLI results.
    inference_cache: InferenceCache,
    /// Read-only summaries and listings, for status, exports and the explorer.
    views: Views,
}
