//! A StatefulSet names its claims TEMPLATE-SET-ORDINAL, and finds them by that name when it is scaled up again.

pub(crate) struct ClaimName<'a> {
    /// TEMPLATE-SET. Both can have dashes of their own.
    pub(crate) stem: &'a str,
    pub(crate) ordinal: &'a str,
}

impl<'a> ClaimName<'a> {
    pub(crate) fn parse(name: &'a str) -> Option<Self> {
        name.rsplit_once('-').map(|(stem, ordinal)| Self { stem, ordinal })
    }

    /// The names of the StatefulSets that could have made it, the longest first.
    pub(crate) fn possible_sets(&self) -> impl Iterator<Item = &'a str> {
        self.stem.match_indices('-').map(|(at, _)| &self.stem[at + 1..])
    }
}
