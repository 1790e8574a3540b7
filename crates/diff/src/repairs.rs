/// The repairs made to one diff, each said once.
#[derive(Debug, Default)]
pub(crate) struct Repairs {
    pub(crate) list: Vec<String>,
    more: bool,
}

impl Repairs {
    const LISTED: usize = 20;

    pub(crate) fn note(&mut self, repair: impl Into<String>) {
        let repair = repair.into();
        if !self.list.contains(&repair) {
            self.more = self.list.len() == Self::LISTED;
            if !self.more {
                self.list.push(repair);
            }
        }
    }

    pub(crate) fn extend(&mut self, other: Repairs) {
        other.list.into_iter().for_each(|repair| self.note(repair));
        self.more |= other.more;
    }

    pub(crate) fn finish(mut self) -> Vec<String> {
        self.list
            .extend(self.more.then(|| "made further repairs".to_owned()));
        self.list
    }
}
