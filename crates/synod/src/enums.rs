//! The closed vocabularies of a deliberation.

/// Declares an enum whose variants are stored, shown and parsed as fixed words.
macro_rules! string_enum {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$about])* #[serde(rename = $word)] $variant,)+
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(match self { $(Self::$variant => $word,)+ })
            }
        }
    };
}
pub(crate) use string_enum;

string_enum! {
    /// What is being asked for. It selects each seat's focus and the report's sections.
    Mode {
        /// Judge something that exists.
        Review = "review",
        /// Settle the structure of something to build.
        Design = "design",
        /// Explain an observed misbehaviour.
        Debug = "debug",
        /// Produce many options.
        Idea = "idea",
        /// Explain, look up, write or convert.
        General = "general",
    }
}

string_enum! {
    /// How much model and time each call gets.
    Tier {
        /// Small models, low effort, 60 s.
        #[serde(alias = "simple")]
        Fast = "fast",
        /// Main models, low effort, 120 s.
        Standard = "standard",
        /// Main models, high effort, 240 s.
        Deep = "deep",
        /// Main models, highest effort, 1800 s.
        Ultra = "ultra",
    }
}

string_enum! {
    /// How hard a model should think.
    Effort {
        /// The least.
        Low = "low",
        /// One step up.
        Medium = "medium",
        /// Two steps up.
        High = "high",
        /// The most that the model offers.
        Highest = "highest",
    }
}

string_enum! {
    /// A stage in which models are called.
    Phase {
        /// Every seat answers alone.
        Solver = "solver",
        /// Every seat examines the others' answers.
        Critic = "critic",
        /// Two seats argue over the leading answer, and a third rules.
        Court = "court",
        /// The chair writes the council's answer.
        Synthesis = "synthesis",
    }
}

string_enum! {
    /// The language of the answer and the report's headings.
    Language {
        /// English, and any language that is not Korean.
        English = "en",
        /// Korean.
        Korean = "ko",
    }
}

string_enum! {
    /// The point of view that a seat is given.
    Persona {
        /// Is it right?
        Validator = "validator",
        /// How does it fit together?
        Architect = "architect",
        /// What else could be true?
        Explorer = "explorer",
    }
}

impl Tier {
    pub(crate) fn limit(self) -> std::time::Duration {
        std::time::Duration::from_secs(match self {
            Tier::Fast => 60,
            Tier::Standard => 120,
            Tier::Deep => 240,
            Tier::Ultra => 1800,
        })
    }

    /// Deep tiers take no early exit, and have the judge rule twice.
    pub(crate) fn is_deep(self) -> bool {
        self >= Tier::Deep
    }
}

impl Effort {
    pub(crate) fn lower(self) -> Option<Effort> {
        match self {
            Effort::Low => None,
            Effort::Medium => Some(Effort::Low),
            Effort::High => Some(Effort::Medium),
            Effort::Highest => Some(Effort::High),
        }
    }

    pub(crate) fn higher(self) -> Effort {
        match self {
            Effort::Low => Effort::Medium,
            Effort::Medium => Effort::High,
            Effort::High | Effort::Highest => Effort::Highest,
        }
    }
}

impl Phase {
    pub(crate) const ALL: [Phase; 4] =
        [Phase::Solver, Phase::Critic, Phase::Court, Phase::Synthesis];

    /// Its number in `status.json`, where 0 is the set-up.
    pub(crate) fn round(self) -> u8 {
        self as u8 + 1
    }
}

impl Persona {
    pub(crate) fn of_seat(index: usize) -> Persona {
        [Persona::Validator, Persona::Architect, Persona::Explorer][index % 3]
    }
}
