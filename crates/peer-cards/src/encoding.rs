/// How a file was saved, so that it can be written back the same way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Encoding {
    Utf8,
    MarkedUtf8,
    Utf16Little,
    Utf16Big,
}

impl Encoding {
    pub(crate) fn of(bytes: &[u8]) -> Encoding {
        match bytes {
            [0xEF, 0xBB, 0xBF, ..] => Encoding::MarkedUtf8,
            [0xFF, 0xFE, ..] => Encoding::Utf16Little,
            [0xFE, 0xFF, ..] => Encoding::Utf16Big,
            _ => Encoding::Utf8,
        }
    }

    /// The bytes of text that goes in the middle or at the end of a file.
    pub(crate) fn fragment(self, text: &str) -> Vec<u8> {
        match self {
            Encoding::Utf8 | Encoding::MarkedUtf8 => text.into(),
            Encoding::Utf16Little => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Encoding::Utf16Big => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        }
    }

    /// The bytes of a whole file, with its mark.
    pub(crate) fn file(self, text: &str) -> Vec<u8> {
        match self {
            Encoding::Utf8 => text.into(),
            marked => marked.fragment(&format!("\u{feff}{text}")),
        }
    }
}

/// Compact JSON that also escapes what YAML refuses, what some readers take for a line end, and
/// what would act on a terminal.
pub(crate) fn printable_json(value: &serde_json::Value) -> String {
    let mut json = String::new();
    for c in value.to_string().chars() {
        if c.is_control()
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
        {
            json += &format!("\\u{:04x}", u32::from(c));
        } else {
            json.push(c);
        }
    }
    json
}
