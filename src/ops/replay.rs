//! Makes a test of a recording, and finds what it can expect by replaying it.

use std::{path::Path, time::Duration};

use serde_json::{Map, Value, json};

use crate::{
    error::{Kind, Result},
    exec::path_in_tool,
    factory::{self, Job},
    files::Tree,
    outcome::text_of,
    recording::{Recording, expectation},
    spec::Source,
    text,
};

/// A longer file would bury the rest of the spec, and goes beside it.
const MAX_INLINE_BYTES: usize = 1 << 10;
/// A result that tells the time in seconds must not look steady.
const CLOCK_TICK: Duration = Duration::from_secs(1);

/// A test that expects nothing yet.
pub struct NewTest {
    pub case: Map<String, Value>,
    /// Those that it names beside the spec.
    pub files: Tree,
}

pub enum Replayed {
    /// The keys to add to the test.
    Expects(Map<String, Value>),
    /// Why it cannot be a test.
    Unfit(String),
}

impl NewTest {
    /// `opening` has its name, its tool and its input.
    pub fn new(opening: Value, recording: &Recording, project_root: &Path) -> Self {
        let mut files = Tree::new();
        let fixture = |(path, content): (&String, &Vec<u8>)| {
            let fixture = match str::from_utf8(content) {
                Ok(text) if text.len() <= MAX_INLINE_BYTES => json!(text),
                _ => {
                    let name = format!(
                        "fixtures/{}-{}",
                        &text::digest([content])[..8],
                        path.rsplit('/').next().unwrap_or(path)
                    );
                    files.insert(name.clone(), content.clone());
                    json!({ "file": name })
                }
            };
            (path_in_tool(Path::new(path), project_root), fixture)
        };
        let fixtures: Map<_, _> = recording.files.iter().map(fixture).collect();
        let mut case = opening.as_object().cloned().unwrap_or_default();
        let parts = [("files", &fixtures), ("mock", &recording.mock), ("calls", &recording.calls)];
        case.extend(parts.map(|(key, part)| (key.to_owned(), json!(part))));
        case.retain(|_, value| !value.is_null() && *value != json!({}));
        Self { case, files }
    }

    pub fn expecting(&self, expectation: Map<String, Value>) -> Value {
        self.case.clone().into_iter().chain(expectation).collect()
    }

    /// Replays it twice, sealed, and compares the results with the `recording`'s. `source_with` gives the spec with a last test.
    pub async fn replay(
        &self,
        job: &Job<'_>,
        recording: &Recording,
        source_with: impl Fn(Value) -> Result<Source>,
    ) -> Result<Replayed> {
        if let Some(obstacle) = recording.obstacles.first() {
            return Ok(Replayed::Unfit(obstacle.clone()));
        }
        let replaying = async {
            let source = source_with(self.expecting(Map::from_iter([("expect_exit_code".into(), 0.into())])))?;
            tokio::time::sleep(CLOCK_TICK.saturating_sub(recording.age())).await;
            job.progress.step("Replaying it twice");
            factory::try_last_test::<2>(job, &source.into()).await
        };
        let replays = match replaying.await {
            Ok((replays, _)) => replays,
            Err(error) if error.kind == Kind::NoEngine => return Err(error),
            Err(error) => return Ok(Replayed::Unfit(format!("it cannot be replayed: {}", error.in_one_line()))),
        };
        let [first, second] = replays;
        let results = [recording.result.clone(), first, second];
        let expected = expectation(&results, &self.passing_texts(job));
        Ok(if expected.is_empty() { Replayed::Unfit(why_nothing(&results)) } else { Replayed::Expects(expected) })
    }

    /// A clone has the project elsewhere, and today's date stays only if a fixture has it.
    fn passing_texts(&self, job: &Job) -> Vec<String> {
        let today = jiff::Timestamp::now().strftime("%F").to_string();
        let is_in_fixtures = json!(self.case).to_string().contains(&today);
        [job.cx.project.root.display().to_string()].into_iter().chain((!is_in_fixtures).then_some(today)).collect()
    }
}

fn why_nothing(results: &[Value; 3]) -> String {
    let excerpt = |result| text::head(text::tail(&text_of(result), 3), 300).into_owned();
    let [run, replay, _] = results.each_ref().map(excerpt);
    match results.iter().find(|result| result["isError"] == true) {
        Some(failed) => format!(
            "its replay failed, as it does if a file that it needs is large, hidden or not named, or holds a credential: {}",
            excerpt(failed)
        ),
        None if run.is_empty() => "it gave no result, which leaves nothing to assert".into(),
        None => format!(
            "nothing in its result stays the same, which leaves nothing to assert: it gave {run:?}, and a replay {replay:?}"
        ),
    }
}
