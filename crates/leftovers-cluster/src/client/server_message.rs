//! The failures that the API server tells apart only in English. No other file matches on its words.

#[derive(Clone, Copy, Debug)]
pub(crate) enum ServerMessage<'a> {
    /// A Service's address or node port is in use.
    AddressTaken,
    /// An admission webhook could not be reached, or a policy lacks its parameters.
    AdmissionBroken,
    ConversionFailed,
    /// A webhook with side effects refuses every dry run, which says nothing about the real request.
    DryRunUnsupported,
    /// The request needs an object of this name, which does not exist.
    NotFound(&'a str),
}

impl ServerMessage<'_> {
    pub(crate) fn is_in(self, message: &str) -> bool {
        match self {
            Self::AddressTaken => message.contains("already allocated"),
            Self::AdmissionBroken => {
                ["failed calling webhook", "failed to configure"].iter().any(|words| message.contains(words))
            }
            Self::ConversionFailed => message.contains("conversion webhook"),
            Self::DryRunUnsupported => message.contains("does not support dry run"),
            Self::NotFound(name) => message.contains(&format!("{name:?} not found")),
        }
    }
}
