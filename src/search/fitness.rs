//! Given the closest candidate: does it do what is asked?
//!
//! Sharing a request's subject makes a tool the closest one, and says little about whether it does the job: "pause a
//! DAG" is closest to a tool that reruns one. So most of these signals are about what the candidate leaves unexplained.

use super::{
    evidence::{Comparison, KEY_WORDS, mean},
    experience::{self, Counts},
    query::Meaning,
    sentence::Sentence,
    vocabulary::{Role, Term},
    weights::{Section, Signal, named},
};
use crate::{
    embedding::{DIMENSIONS, Vector, similarity},
    error::Result,
};

impl Comparison<'_> {
    /// `share` is its part of the odds of being the closest. Without `counts`, it is judged by its own words alone.
    pub fn fitness(&self, share: f64, counts: Option<Counts>) -> Result<Vec<Section>> {
        let Self { query, group, .. } = self;
        let share = share.min(0.999);
        let mut signals = named([("prior", 1.0), ("share", share.ln()), ("lead", (share / (1.0 - share)).ln())]);
        signals.extend([self.overlap(), self.gaps(), self.action(), self.direction(), self.nearness()?].concat());

        let kind = format!("{} {}", query.method(), if counts.is_some() { "built-in" } else { "any" });
        let mut sections = Vec::new();
        if let Some(counts) = counts {
            signals.extend(experience::familiarity(self, counts));
            sections.extend(experience::of_the_tool(self));
        } else {
            // The built-in tools say far more about themselves than others do.
            signals.push(("built_in".into(), group.is_shipped.into()));
        }
        sections.extend(self.unexplained().map(|rest| experience::by_dimension(format!("{kind} unexplained"), &rest)));
        sections.push(Section { name: kind, signals });
        Ok(sections)
    }

    /// Whether the request has its verb, and something that it never mentions in the place of its object.
    pub fn has_another_object(&self) -> bool {
        let (asked, own) = (&self.query.sentence, &self.candidate.purpose);
        asked.terms.first().is_some_and(|verb| verb.role == Role::Action && own.terms.first() == Some(verb))
            && asked.object.is_some_and(|object| !self.mentions(&object))
            && own.object.is_some_and(|object| !asked.terms.contains(&object))
    }

    /// How much the request and the candidate have in common.
    fn overlap(&self) -> Vec<Signal> {
        let Self { query, candidate, .. } = self;
        let terms = &query.sentence.terms;
        let asked = |own: &Sentence| mean(&own.terms.iter().map(|it| terms.contains(it).into()).collect::<Vec<_>>());
        let has_pair = |pair: &&[Term]| candidate.sentences().any(|own| own.terms.windows(2).any(|own| own == *pair));
        named([
            ("length", (query.sentence.words.len() as f64).ln_1p()),
            ("coverage", self.coverage()),
            ("shared_terms", (self.shared_terms().count() as f64).ln_1p()),
            ("shared_pairs", (terms.windows(2).filter(has_pair).count() as f64).ln_1p()),
            ("shared_with_a_sentence", (self.shared_with_a_sentence() as f64).ln_1p()),
            ("title", asked(&candidate.title)),
            ("purpose", asked(&candidate.purpose)),
        ])
    }

    /// Which of the request's words it lacks, and where they stand.
    fn gaps(&self) -> Vec<Signal> {
        let Sentence { terms, words, .. } = &self.query.sentence;
        let is_foreign = |term: &Term| !matches!(term.role, Role::Filler | Role::Vague) && !self.mentions(term);
        let qualifies = |own: &Term, next| own.is_subject() && self.mentions(own) && is_foreign(next);
        named([
            ("lacks_nothing", (!terms.iter().any(is_foreign)).into()),
            ("lacks_a_format", (self.lacking(Role::Format) > 0).into()),
            ("lacks_a_system", (self.lacking(Role::System) > 0).into()),
            ("lacks_things", (self.lacking(Role::Thing) as f64).ln_1p()),
            ("lacks_vague_words", (self.lacking(Role::Vague) as f64).ln_1p()),
            ("lacks_the_last_word", terms.last().is_some_and(is_foreign).into()),
            // An "invoice template" is a template, however much a tool says about invoices.
            ("only_qualifies", words.windows(2).any(|pair| qualifies(&pair[0].1, &pair[1].1)).into()),
        ])
    }

    /// Words that are strewn over several capabilities may describe none of them.
    fn shared_with_a_sentence(&self) -> usize {
        let shared = |own: &Sentence| self.query.terms.iter().filter(|(term, _)| own.terms.contains(term)).count();
        self.candidate.sentences().map(shared).max().unwrap_or_default()
    }

    /// Whether it does the same kind of thing. A question needs a tool that reads, and an order seldom does.
    fn action(&self) -> Vec<Signal> {
        let (sentence, candidate) = (&self.query.sentence, self.candidate);
        let reads = self.reads();
        let is_its_job = |verb: &Term| {
            candidate.title.terms.contains(verb) || candidate.sentences().any(|own| own.terms.first() == Some(verb))
        };
        named([
            ("lacks_the_opening", sentence.opening.is_some_and(|opening| !candidate.has(&opening)).into()),
            ("lacks_the_verb", sentence.verbs.iter().any(|verb| !candidate.has(verb)).into()),
            ("reads", reads.into()),
            ("question", sentence.is_question.into()),
            ("question_for_a_doer", (sentence.is_question && !reads).into()),
            ("order_for_a_reader", (reads && sentence.order.is_some_and(|verb| !is_its_job(&verb))).into()),
        ])
    }

    /// Whether it converts the way that is asked for.
    fn direction(&self) -> Vec<Signal> {
        let Sentence { sources, targets, .. } = &self.query.sentence;
        let takes = |term: &Term| self.candidate.sentences().any(|own| own.sources.contains(term));
        let gives = |term: &Term| self.candidate.sentences().any(|own| own.targets.contains(term));
        let wants_its_source = targets.iter().any(|term| takes(term) && !gives(term));
        let has_its_target = sources.iter().any(|term| gives(term) && !takes(term));
        named([
            ("same_direction", (sources.iter().any(takes) && targets.iter().any(gives)).into()),
            ("other_direction", (wants_its_source && has_its_target).into()),
            ("wants_its_source", (wants_its_source && !targets.iter().any(gives)).into()),
        ])
    }

    /// What either side lacks may be there in other words, so each word is compared with the other side's nearest.
    fn nearness(&self) -> Result<Vec<Signal>> {
        let Some((request, semantics)) = &self.query.meaning else { return Ok(Vec::new()) };
        let prose = Meaning::read(&self.candidate.prose, semantics.model)?;
        let (asked, offered) = (nearest(request, &prose), nearest(&prose, request));
        let missing =
            || request.words.iter().map(|(term, _)| term).zip(&asked).filter(|(term, _)| !self.mentions(term));
        let missing_verbs = missing().filter(|(term, _)| self.query.sentence.verbs.contains(term));
        let mut signals = named([
            ("closest_passage", self.closest_passage()),
            ("prose", similarity(&request.whole, &prose.whole)),
            ("near_missing_word", missing().map(|(_, near)| *near).reduce(f64::max).unwrap_or(0.5)),
            ("near_missing_verb", missing_verbs.map(|(_, near)| *near).reduce(f64::min).unwrap_or_default()),
            ("near_first_word", asked.first().copied().unwrap_or_default()),
            ("near_first_words", asked.iter().take(KEY_WORDS).copied().reduce(f64::min).unwrap_or_default()),
            ("near_all_words", mean(&asked)),
            ("near_own_first_word", offered.first().copied().unwrap_or_default()),
            ("near_all_own_words", mean(&offered)),
        ]);
        signals.extend(self.own_job());
        Ok(signals)
    }

    /// Whether the request names what it does. Only beside the model, which can tell a synonym, does that pay.
    fn own_job(&self) -> Vec<Signal> {
        let (sentence, candidate) = (&self.query.sentence, self.candidate);
        let (verb, is_asked) = (candidate.purpose.terms.first(), |term: &Term| sentence.terms.contains(term));
        let is_action = |term: &&Term| term.role == Role::Action;
        let is_unasked =
            !self.reads() && !verb.into_iter().chain(candidate.terms.iter().filter(is_action)).any(is_asked);
        let wants_a_look = sentence.is_question || sentence.terms.first().is_some_and(|it| it.role == Role::Vague);
        let main_actions: Vec<_> = candidate.title.terms.iter().chain(verb).filter(is_action).collect();
        named([
            ("its_verb", verb.is_some_and(is_asked).into()),
            ("none_of_its_actions", is_unasked.into()),
            ("not_its_main_action", (!main_actions.is_empty() && !main_actions.into_iter().any(is_asked)).into()),
            ("look_for_a_doer", (is_unasked && wants_a_look).into()),
        ])
    }

    /// Whether its description opens with a verb such as "shows" or "lists".
    fn reads(&self) -> bool {
        self.candidate.purpose.terms.first().is_some_and(|verb| verb.role == Role::Vague)
    }

    /// The meaning of the words that it lacks. A place or a date is mere detail, and another job is not.
    fn unexplained(&self) -> Option<Vector> {
        let words = self.query.meaning.as_ref()?.0.words.iter().filter(|(term, _)| !self.mentions(term));
        let mut sum = [0.0; DIMENSIONS];
        words.for_each(|(_, word)| sum.iter_mut().zip(word).for_each(|(sum, value)| *sum += value));
        let length = similarity(&sum, &sum).sqrt() as f32;
        (length > 0.0).then(|| sum.map(|value| value / length))
    }
}

/// For each word of `text`, its similarity to the nearest word of `other`.
fn nearest(text: &Meaning, other: &Meaning) -> Vec<f64> {
    let nearest = |word| other.words.iter().map(|(_, other)| similarity(word, other)).fold(0.0, f64::max);
    text.words.iter().map(|(_, word)| nearest(word)).collect()
}
