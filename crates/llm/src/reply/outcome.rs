//! What came of a request, as the client gives it and as a stage has read it.

use folkways_store::ReplyId;

#[derive(Debug, Clone)]
pub enum Outcome {
    Answered {
        reply: ReplyId,
        text: String,
    },
    /// The model or a content filter declined. It is not asked again.
    Refused,
    /// It kept failing. The next run asks again.
    SetAside,
}

/// An outcome whose reply is parsed.
#[derive(Debug, Clone)]
pub enum ReplyState<T> {
    Usable(T),
    /// It was refused, or its reply cannot be read. Asking again would give the same.
    Unusable,
    /// It kept failing, and the next run asks again.
    SetAside,
    /// It is yet to be bought.
    Pending,
}

impl<T> ReplyState<T> {
    pub fn and_then<U>(self, read: impl FnOnce(T) -> Option<U>) -> ReplyState<U> {
        match self {
            Self::Usable(value) => read(value).map_or(ReplyState::Unusable, ReplyState::Usable),
            Self::Unusable => ReplyState::Unusable,
            Self::SetAside => ReplyState::SetAside,
            Self::Pending => ReplyState::Pending,
        }
    }

    pub fn usable(&self) -> Option<&T> {
        if let Self::Usable(value) = self { Some(value) } else { None }
    }

    pub fn has_failed(&self) -> bool {
        matches!(self, Self::Unusable | Self::SetAside)
    }

    pub fn is_pending(&self) -> bool {
        matches!(self, Self::Pending)
    }

    /// No later run will hear anything else.
    pub fn is_final(&self) -> bool {
        matches!(self, Self::Usable(_) | Self::Unusable)
    }
}
