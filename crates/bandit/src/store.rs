use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use gdd_files::{Lock, with_suffix};
use jiff::Timestamp;
use serde::Serialize;

use crate::{Arm, Error, Posterior};

/// A [`Posterior`] in a file. No change is lost among processes, and a crash leaves it whole.
#[derive(Debug, Clone)]
#[doc(alias = "store")]
pub struct Bandit {
    path: PathBuf,
    warnings: Vec<String>,
}

/// What [`Bandit::reset`] did.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Reset {
    /// The arms that were forgotten.
    pub removed: Vec<Arm>,
    /// Where the file was saved first, if anything changed.
    #[serde(serialize_with = "lossy")]
    pub copy: Option<PathBuf>,
}

fn lossy<S: serde::Serializer>(path: &Option<PathBuf>, to: S) -> Result<S::Ok, S::Error> {
    path.as_deref().map(Path::to_string_lossy).serialize(to)
}

impl Bandit {
    /// Names the file without opening it. Writers lock `<path>.lock`.
    pub fn new(path: impl Into<PathBuf>) -> Bandit {
        Bandit {
            path: path.into(),
            warnings: Vec::new(),
        }
    }

    /// Where the file is, or would be.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Hands over what the user should be told about the calls so far: arms that were ignored,
    /// and where a damaged file was saved.
    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }

    /// Reads the file and changes nothing. A missing file is an empty posterior.
    pub fn load(&mut self) -> Result<Posterior, Error> {
        let bytes = self.read()?;
        self.parse(bytes.as_deref())
    }

    /// Reads, changes and replaces the file under one lock. If `change` fails, nothing is written.
    ///
    /// A damaged file is first saved as `<path>.damaged-<time>`, and learning starts afresh.
    pub fn edit<T>(
        &mut self,
        now: Timestamp,
        change: impl FnOnce(&mut Posterior) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let _lock = self.lock()?;
        let bytes = self.read()?;
        let (mut posterior, damage) = self.parse_or_start_afresh(bytes.as_deref())?;
        let result = change(&mut posterior)?;
        if let Some((damage, bytes)) = damage.zip(bytes) {
            let copy = self.save_copy("damaged", &bytes, now)?;
            let warning = format!(
                "{damage}; saved it as {} and started afresh",
                copy.display()
            );
            self.warnings.push(warning);
        }
        self.write(&posterior.render(now, |_| false))?;
        Ok(result)
    }

    /// Forgets the arms that are `chosen`, or all of a damaged file, after saving a copy.
    pub fn reset(&mut self, now: Timestamp, chosen: impl Fn(&Arm) -> bool) -> Result<Reset, Error> {
        let _lock = self.lock()?;
        let bytes = self.read()?;
        let (posterior, damage) = self.parse_or_start_afresh(bytes.as_deref())?;
        let arms = posterior.entries.iter().map(|it| &it.arm);
        let removed: Vec<Arm> = arms.filter(|arm| chosen(arm)).cloned().collect();
        let Some(bytes) = bytes.filter(|_| !removed.is_empty() || damage.is_some()) else {
            return Ok(Reset::default());
        };
        let reason = if damage.is_some() {
            "damaged"
        } else {
            "before-reset"
        };
        self.warnings.extend(damage.map(|it| it.to_string()));
        let copy = self.save_copy(reason, &bytes, now)?;
        self.write(&posterior.render(now, chosen))?;
        Ok(Reset {
            removed,
            copy: Some(copy),
        })
    }

    fn read(&self) -> Result<Option<Vec<u8>>, Error> {
        match std::fs::read(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            bytes => bytes.map(Some).map_err(Error::io(&self.path)),
        }
    }

    fn parse(&mut self, bytes: Option<&[u8]>) -> Result<Posterior, Error> {
        let parsed = bytes.map(|bytes| Posterior::parse(&self.path, bytes));
        let mut posterior = parsed.transpose()?.unwrap_or_default();
        posterior.warnings.retain(|it| !self.warnings.contains(it));
        self.warnings.append(&mut posterior.warnings);
        Ok(posterior)
    }

    fn parse_or_start_afresh(
        &mut self,
        bytes: Option<&[u8]>,
    ) -> Result<(Posterior, Option<Error>), Error> {
        match self.parse(bytes) {
            Err(damage @ Error::Damaged { .. }) => Ok((Posterior::new(), Some(damage))),
            other => Ok((other?, None)),
        }
    }

    fn write(&self, text: &str) -> Result<(), Error> {
        gdd_files::replace(&self.path, text.as_bytes()).map_err(Error::io(&self.path))
    }

    fn lock(&self) -> Result<Lock, Error> {
        Lock::acquire(&with_suffix(&self.path, ".lock")).map_err(Error::io(&self.path))
    }

    fn save_copy(&self, reason: &str, bytes: &[u8], now: Timestamp) -> Result<PathBuf, Error> {
        let name = format!(".{reason}-{}", now.strftime("%Y%m%dT%H%M%SZ"));
        let (mut copy, mut number) = (with_suffix(&self.path, &name), 1);
        while copy.symlink_metadata().is_ok() {
            number += 1;
            copy = with_suffix(&self.path, &format!("{name}-{number}"));
        }
        gdd_files::replace(&copy, bytes).map_err(Error::io(&copy))?;
        Ok(copy)
    }
}
