//! Why a list could not be decoded.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DecodeError {
    /// The bytes end too early.
    Incomplete,
    /// It is no list, or it has a field that the schema lacks.
    Unreadable,
}
