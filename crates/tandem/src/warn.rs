use std::sync::Arc;

/// Hears of faults that stop nothing.
#[derive(Clone)]
pub(crate) struct Warn(Arc<dyn Fn(&str) + Send + Sync>);

impl Warn {
    pub(crate) fn new(listener: impl Fn(&str) + Send + Sync + 'static) -> Warn {
        Warn(Arc::new(listener))
    }

    pub(crate) fn say(&self, warning: impl AsRef<str>) {
        (self.0)(warning.as_ref());
    }
}

impl std::fmt::Debug for Warn {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Warn")
    }
}
