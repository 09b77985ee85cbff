//! The repairs that need no guess, and the presets that choose among them.

use std::str::FromStr;

use crate::error::Error;
use crate::error::Problem;

macro_rules! repair_kinds {
    ($($kind:ident = $name:literal),* $(,)?) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum RepairKind { $($kind),* }

        const NAMES: &[&str] = &[$($name),*];
    };
}

// Each preset is a prefix of this list.
repair_kinds! {
    Bom = "bom", Reasoning = "reasoning", CodeFence = "code_fence", SurroundingText = "surrounding_text",
    NumberString = "number_string", BooleanString = "boolean_string", EnumCase = "enum_case", Stringified = "stringified",
    TrailingComma = "trailing_comma", Comment = "comment", SingleQuotes = "single_quotes", BareKey = "bare_key",
    PythonLiteral = "python_literal", ControlCharacter = "control_character",
}

impl RepairKind {
    pub fn name(self) -> &'static str {
        NAMES[self as usize]
    }
}

/// Whether the repair of this name leaves the text of the value as it is.
pub(crate) fn only_unwraps(name: &str) -> bool {
    NAMES[..=RepairKind::SurroundingText as usize].contains(&name)
}

/// Which repairs a check may make: a preset, or names separated by commas (`"code_fence,enum_case".parse()`).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Repairs(u32);

const PRESETS: [(&str, Repairs); 4] =
    [("off", Repairs::OFF), ("strict", Repairs::STRICT), ("safe", Repairs::SAFE), ("lenient", Repairs::LENIENT)];

impl Repairs {
    /// None: the reply must be exactly one JSON value.
    pub const OFF: Self = Self(0);
    /// Unwraps the value from a BOM, reasoning, a code fence or surrounding text, and converts nothing.
    pub const STRICT: Self = Self::through(RepairKind::SurroundingText);
    /// Also converts quoted numbers and booleans, an enum member in another case, and JSON inside a string.
    pub const SAFE: Self = Self::through(RepairKind::Stringified);
    /// Also reads trailing commas, comments, single quotes, bare keys, Python literals and raw control characters.
    pub const LENIENT: Self = Self::through(RepairKind::ControlCharacter);

    const fn through(last: RepairKind) -> Self {
        Self((2 << last as u32) - 1)
    }

    pub(crate) fn allows(self, kind: RepairKind) -> bool {
        self.0 & (1 << kind as u32) != 0
    }

    pub(crate) fn from_names<'n>(names: impl IntoIterator<Item = &'n str>) -> Result<Self, Problem> {
        let mut bits = 0;
        for name in names {
            if let Some((_, preset)) = PRESETS.iter().find(|(preset, _)| *preset == name) {
                bits |= preset.0;
            } else if let Some(bit) = NAMES.iter().position(|known| *known == name) {
                bits |= 1 << bit;
            } else {
                let known = PRESETS.iter().map(|(preset, _)| *preset).chain(NAMES.iter().copied());
                return Err(Problem::unknown("repair or preset", name, known));
            }
        }
        Ok(Self(bits))
    }
}

impl Default for Repairs {
    fn default() -> Self {
        Self::SAFE
    }
}

impl FromStr for Repairs {
    type Err = Error;

    fn from_str(names: &str) -> Result<Self, Error> {
        Self::from_names(names.split(',').map(str::trim)).map_err(Error::usage)
    }
}
