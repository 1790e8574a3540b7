//! Trust in an answer, from the other seats' grades and its own citations.
//!
//! It is evidence times logic times relevance, divided by one-sidedness, from the medians of the
//! grades, and at most 2. Of an answer under 0.5, the chair sees only the upheld claims.

use crate::Citation;
use crate::outcome::{Basis, Grade, Rating, Trust};

const CAP: f64 = 2.0;

impl Trust {
    pub(crate) fn of(grades: &[Grade], citations: &[Citation]) -> Trust {
        if grades.is_empty() {
            return Trust {
                score: 1.0,
                rating: Rating::Good,
                basis: Basis::Uniform,
                grade: None,
            };
        }
        let median = |factor: fn(&Grade) -> f64| {
            let mut values: Vec<f64> = grades.iter().map(factor).collect();
            values.sort_by(f64::total_cmp);
            values[values.len() / 2].midpoint(values[(values.len() - 1) / 2])
        };
        let verified = citations.iter().filter(|it| it.is_verified()).count();
        let decidable = verified + citations.iter().filter(|it| it.is_fabricated()).count();
        let (ceiling, basis) = match decidable {
            0 => (1.0, Basis::Peer),
            _ => (verified as f64 / decidable as f64, Basis::PeerAndCitations),
        };
        let grade = Grade {
            credibility: median(|it| it.credibility).min(ceiling),
            reliability: median(|it| it.reliability),
            relevance: median(|it| it.relevance),
            one_sidedness: median(|it| it.one_sidedness),
        };
        let score = grade.product().min(CAP);
        let rating = match score {
            1.5.. => Rating::High,
            1.0.. => Rating::Good,
            0.5.. => Rating::Acceptable,
            _ => Rating::Low,
        };
        Trust {
            score,
            rating,
            basis,
            grade: Some(grade),
        }
    }

    pub(crate) fn uncapped(&self) -> f64 {
        self.grade.map_or(self.score, |grade| grade.product())
    }
}

impl Grade {
    /// To three decimals, so that a score on a boundary is not lost to binary fractions.
    fn product(&self) -> f64 {
        let exact = self.credibility * self.reliability * self.relevance / self.one_sidedness;
        (exact * 1000.0).round() / 1000.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::CitationCheck::{Ambiguous, NotFound, Verified};

    fn grade(each: f64, one_sidedness: f64) -> Grade {
        Grade {
            credibility: each,
            reliability: each,
            relevance: each,
            one_sidedness,
        }
    }

    #[test]
    fn each_band_has_its_example() {
        for (grade, score, rating) in [
            (grade(0.8, 0.2), 2.0, Rating::High),
            (grade(0.7, 0.3), 1.143, Rating::Good),
            (grade(0.7, 0.5), 0.686, Rating::Acceptable),
            (grade(0.5, 0.5), 0.25, Rating::Low),
        ] {
            let trust = Trust::of(&[grade], &[]);
            assert_eq!(
                (trust.score, trust.rating, trust.basis),
                (score, rating, Basis::Peer)
            );
        }
    }

    #[test]
    fn one_harsh_grader_does_not_move_the_median() {
        let grades = [grade(0.7, 0.3), grade(0.0, 1.0), grade(0.7, 0.3)];
        assert_eq!(Trust::of(&grades, &[]).score, 1.143);
    }

    #[test]
    fn credibility_is_at_most_the_verified_share() {
        let mut citations = Citation::find("a.rs:1 b.rs:1 c.rs:1");
        for (citation, check) in citations.iter_mut().zip([Verified, NotFound, Ambiguous]) {
            citation.check = check;
        }
        let trust = Trust::of(&[grade(1.0, 1.0)], &citations);
        assert_eq!((trust.score, trust.basis), (0.5, Basis::PeerAndCitations));
    }
}
