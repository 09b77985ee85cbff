//! Picks a threshold from labelled documents. The document is the unit, since its fields often fail together.

use super::grade::Graded;

/// In standard deviations. 95% would be 1.645 for a normal distribution, but a few large documents give the error a long
/// tail. This is what it takes in simulations with such documents.
const MARGIN: f64 = 2.1;

/// Thresholds that accept less than this share of the labelled fields are not tried.
const LEAST_ACCEPTED: f64 = 0.1;

/// How many documents that are wholly wrong the assumed spread starts from, and how low it can get.
const ASSUMED_FAILURES: f64 = 3.0;
const LEAST_SPREAD: f64 = 0.5;

const MOST_LABELS: usize = 1_000_000;

#[derive(Clone, Copy, Debug)]
pub struct Choice {
    pub threshold: f64,
    /// The share of the accepted fields that is wrong in the labelled documents.
    pub error: f64,
    /// What is promised for other documents. It is at most the error that was allowed.
    pub error_bound: f64,
}

/// The lowest threshold that keeps the error within `max_error`, if the labels show that there is one.
pub fn choose(documents: &[Vec<Graded>], max_error: f64) -> Option<Choice> {
    choose_among(&steps(documents), max_error)
}

/// About how many more documents like these would give a threshold. There is no number if too many fields are wrong.
pub fn labels_needed(documents: &[Vec<Graded>], max_error: f64) -> Option<usize> {
    let faultless = [vec![Graded { score: 1.0, is_right: true }]];
    let like = if documents.is_empty() { &faultless } else { documents };
    let steps = steps(like);
    let is_enough = |total: &usize| {
        let times = *total as f64 / like.len() as f64;
        choose_among(&steps.iter().map(|step| step.repeated(times)).collect::<Vec<_>>(), max_error).is_some()
    };
    let totals = std::iter::successors(Some(documents.len() + 1), |total| Some(total + total.div_ceil(20)));
    totals.take_while(|total| *total <= MOST_LABELS).find(is_enough).map(|total| total - documents.len())
}

/// Tests the thresholds from high to low and stops at the first that fails, so that trying many does not add to the risk.
fn choose_among(steps: &[Step], max_error: f64) -> Option<Choice> {
    let all = steps.last()?;
    let spread = all.assumed_spread();

    // A high threshold accepts too few fields to prove anything, so the tests start where there is room for some errors.
    let bound_if_faultless = |step: &Step| step.faultless().bound(step.mean_size(), spread);
    let lowest = steps.iter().map(bound_if_faultless).fold(f64::INFINITY, f64::min);
    let can_start = |step: &Step| {
        step.fields >= LEAST_ACCEPTED * all.fields && bound_if_faultless(step) <= lowest.midpoint(max_error)
    };
    let passes = |step: &&Step| step.bound(step.mean_size(), spread.max(step.spread())) <= max_error;
    let chosen = steps.iter().skip_while(|step| !can_start(step)).take_while(passes).last()?;

    // A threshold that was picked for its low error looks better than it is. Only the last one was not picked so.
    let is_last = chosen.threshold == all.threshold;
    let error_bound = if is_last { all.bound(all.fields_squared / all.fields, 1.0).min(max_error) } else { max_error };
    Some(Choice { threshold: chosen.threshold, error: chosen.wrong / chosen.fields, error_bound })
}

/// What a threshold accepts, summed over the documents.
#[derive(Clone, Copy, Default)]
struct Step {
    threshold: f64,
    documents: f64,
    fields: f64,
    wrong: f64,
    fields_squared: f64,
    wrong_squared: f64,
    fields_times_wrong: f64,
    fields_of_faulty_documents: f64,
}

/// One for each score, from high to low.
fn steps(documents: &[Vec<Graded>]) -> Vec<Step> {
    let mut fields: Vec<(usize, Graded)> = (documents.iter().enumerate())
        .flat_map(|(document, fields)| fields.iter().map(move |field| (document, *field)))
        .collect();
    fields.sort_by(|(_, one), (_, other)| other.score.total_cmp(&one.score));
    let mut counts = vec![(0.0, 0.0); documents.len()];
    let mut step = Step::default();
    let mut steps = Vec::new();
    for tied in fields.chunk_by(|(_, one), (_, other)| one.score == other.score) {
        for (document, field) in tied {
            let (fields, wrong) = &mut counts[*document];
            step.add_document(*fields, *wrong, -1.0);
            *fields += 1.0;
            *wrong += f64::from(!field.is_right);
            step.add_document(*fields, *wrong, 1.0);
            step.threshold = field.score;
        }
        steps.push(step);
    }
    steps
}

impl Step {
    fn add_document(&mut self, fields: f64, wrong: f64, times: f64) {
        self.documents += times * f64::from(fields > 0.0);
        self.fields += times * fields;
        self.wrong += times * wrong;
        self.fields_squared += times * fields * fields;
        self.wrong_squared += times * wrong * wrong;
        self.fields_times_wrong += times * fields * wrong;
        self.fields_of_faulty_documents += times * fields * f64::from(wrong > 0.0);
    }

    fn repeated(&self, times: f64) -> Self {
        Self {
            threshold: self.threshold,
            documents: times * self.documents,
            fields: times * self.fields,
            wrong: times * self.wrong,
            fields_squared: times * self.fields_squared,
            wrong_squared: times * self.wrong_squared,
            fields_times_wrong: times * self.fields_times_wrong,
            fields_of_faulty_documents: times * self.fields_of_faulty_documents,
        }
    }

    fn faultless(&self) -> Self {
        Self { wrong: 0.0, wrong_squared: 0.0, fields_times_wrong: 0.0, fields_of_faulty_documents: 0.0, ..*self }
    }

    fn mean_size(&self) -> f64 {
        self.fields / self.documents
    }

    /// The share of the fields that is wrong in documents that have a wrong one.
    fn spread(&self) -> f64 {
        self.wrong / self.fields_of_faulty_documents.max(1.0)
    }

    /// A document is taken to fail whole, until many faulty ones have shown otherwise.
    fn assumed_spread(&self) -> f64 {
        let assumed = ASSUMED_FAILURES * self.mean_size();
        ((self.wrong + assumed) / (self.fields_of_faulty_documents + assumed)).max(LEAST_SPREAD)
    }

    /// An upper bound on the error in as many other documents as these, or more.
    ///
    /// A sample can miss a kind of fault by luck, so one more document is counted, of which `spread` is wrong.
    fn bound(&self, size: f64, spread: f64) -> f64 {
        let mut sums = *self;
        sums.add_document(size, size * spread, 1.0);
        let error = sums.wrong / sums.fields;
        // The sum over the documents of (wrong - error × fields)².
        let scatter = sums.wrong_squared - 2.0 * error * sums.fields_times_wrong + error * error * sums.fields_squared;
        // It counts twice, since the other documents are a sample too.
        let relative_variance = 2.0 * scatter.max(0.0) / (sums.wrong * sums.wrong);
        // Wilson and Hilferty's quantile of a gamma distribution, which is skewed as a rare error is.
        error * (1.0 - relative_variance / 9.0 + MARGIN * relative_variance.sqrt() / 3.0).powi(3)
    }
}
