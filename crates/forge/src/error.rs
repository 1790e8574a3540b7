/// Why a request could not be read or posted to. Its text never holds the token.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    refusal: Option<u16>,
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Error {
        Error {
            message: message.into(),
            refusal: None,
        }
    }

    pub(crate) fn refused(status: u16, message: String) -> Error {
        Error {
            message,
            refusal: Some(status),
        }
    }

    /// The HTTP status, if the forge refused a call for a reason that waiting will not cure.
    pub fn refusal(&self) -> Option<u16> {
        self.refusal
    }

    pub(crate) fn after(self, context: &str) -> Error {
        Error {
            message: format!("{context}: {}", self.message),
            ..self
        }
    }
}
