//! A council of models that debates, keeps its dissent and resumes.
