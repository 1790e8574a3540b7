use crate::Target;

/// The ways in which a reply and a card can disagree.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ConflictKind {
    /// Text before a block's first heading. It is left out.
    UnmappedPreamble,
    /// Regions share a name, or a proposed heading is managed twice. Those stay as they are.
    DuplicateSection,
    /// A BEGIN sentinel has no END. The card is not written.
    OrphanBegin,
    /// A heading comes twice in one block. The first applies.
    DuplicateHeading,
    /// A second block for one card. The first applies.
    DuplicateTarget,
    /// The person wrote that heading outside any region. The section is left out.
    HandOwnedHeading,
    /// A proposed section says nothing. It is left out, unless emptying is allowed.
    WouldEmptySection,
    /// A proposed line holds a sentinel. That line is dropped.
    SentinelInProposal,
    /// A block never closes. The card is not written.
    UnterminatedBlock,
    /// A code fence makes it unclear where a block or a section ends. The card is not written.
    AmbiguousFence,
    /// The card's frontmatter breaks the format. The card is not written.
    InvalidFrontmatter,
    /// The card changed after the model saw it. It is not written, unless forced.
    StaleProposal,
    /// An `Autonomy Readiness` section that nothing in the inputs supports. It is left out.
    UngroundedSection,
    /// A section repeats a learning's id. It is left out.
    LearningIdInSection,
}

impl ConflictKind {
    /// The name in reports, such as `orphan-begin`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::UnmappedPreamble => "unmapped-preamble",
            Self::DuplicateSection => "duplicate-section",
            Self::OrphanBegin => "orphan-begin",
            Self::DuplicateHeading => "duplicate-heading",
            Self::DuplicateTarget => "duplicate-target",
            Self::HandOwnedHeading => "hand-owned-heading",
            Self::WouldEmptySection => "would-empty-section",
            Self::SentinelInProposal => "sentinel-in-proposal",
            Self::UnterminatedBlock => "unterminated-block",
            Self::AmbiguousFence => "ambiguous-fence",
            Self::InvalidFrontmatter => "invalid-frontmatter",
            Self::StaleProposal => "stale-proposal",
            Self::UngroundedSection => "ungrounded-section",
            Self::LearningIdInSection => "learning-id-in-section",
        }
    }

    /// Whether it keeps the whole card from being written.
    pub fn blocks_card(self) -> bool {
        matches!(
            self,
            Self::OrphanBegin
                | Self::UnterminatedBlock
                | Self::AmbiguousFence
                | Self::InvalidFrontmatter
                | Self::StaleProposal
        )
    }
}

/// Something that a merge did not do, and why.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Conflict {
    kind: ConflictKind,
    target: Target,
    message: String,
}

impl Conflict {
    pub(crate) fn new(kind: ConflictKind, target: Target, message: impl Into<String>) -> Conflict {
        Conflict {
            kind,
            target,
            message: message.into(),
        }
    }

    /// What kind of conflict it is.
    pub fn kind(&self) -> ConflictKind {
        self.kind
    }

    /// The card that it concerns.
    pub fn target(&self) -> Target {
        self.target
    }

    /// A sentence for a person. It may quote the card or the reply.
    pub fn message(&self) -> &str {
        &self.message
    }
}
