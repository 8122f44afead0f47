//! Masters that lower or cancel what they asked for.

use yarnsim::engine::{AppContext, Call, Master, News, RequestId, RequestSpec, Timer};
use yarnsim::master::Stages;
use yarnsim::model::Result;

use super::*;

/// From this time on, the first stage is to miss this many tasks.
type Ask = (Millis, u32);

struct Scripted {
    request: RequestId,
    script: &'static [Ask],
    missing: u32,
}

impl Master for Scripted {
    fn notify(&mut self, context: &mut AppContext<'_>, news: News) -> Result<bool> {
        match news {
            News::AttemptStarted => {
                for &(at_ms, missing) in self.script {
                    context.set_timer(at_ms, Timer::Own(missing));
                }
            }
            News::Timer(Timer::Own(missing)) => self.missing = missing,
            _ => {}
        }
        Ok(matches!(news, News::Timer(_)))
    }

    fn call(&mut self, call: &mut Call<'_>) -> Result<()> {
        call.ask(self.request, self.missing)
    }
}

/// Runs a story in every form. The app `fickle` follows the script.
fn run(story: Story, script: &'static [Ask], settings: &str) -> Replay {
    let registry = Registry::default().with_master(move |context| {
        if context.app().spec.name != "fickle" {
            return Stages::launch(context);
        }
        let StageSpec { resources, placement, .. } = context.app().spec.stages[0].clone();
        let request = context.declare(RequestSpec { stage: 0, size: resources, priority: 1, placement })?;
        Ok(Box::new(Scripted { request, script, missing: 0 }))
    });
    Harness::new(registry, "constrained").check(&Workload::of(story.0), &configuration(settings))
}

/// One host at first, and five from 10 s on.
fn growing_cluster() -> Story {
    let story = Story::on([host("a", "")]).submit(0, app("fickle", 1, "host=limit:1"));
    let add = |story: Story, name| story.then(10_000, EventKind::NodeAdd(Box::new(host(name, ""))));
    ["b", "c", "d", "e"].into_iter().fold(story, add)
}

#[test]
fn a_lowered_request_gets_only_what_it_still_misses() {
    let replay = run(growing_cluster(), &[(1000, 5), (5000, 2)], "");
    assert_eq!(starts_ms(&replay, "fickle"), [1001, 10_000, 10_000]);
}

#[test]
fn a_cancelled_request_gets_nothing_until_it_is_made_again() {
    let replay = run(growing_cluster(), &[(1000, 5), (5000, 0), (20_000, 1)], "");
    assert_eq!(starts_ms(&replay, "fickle"), [1001, 20_001]);
}

#[test]
fn an_offer_goes_to_the_next_group_if_the_one_woken_for_it_cancels() {
    // With one attempt a second, `fickle` is woken at 10 s and would have its turn at 10.501 s.
    let story = Story::default()
        .submit(0, app("fickle", 1, ""))
        .submit(2000, app("patient", 1, ""))
        .submit(9500, app("hopeless", 1, "disk=ssd"))
        .then(10_000, EventKind::NodeAdd(Box::new(host("a", ""))));
    let replay = run(story, &[(1000, 1), (10_200, 0)], "attempts-per-second=1");
    assert_eq!(starts_ms(&replay, "fickle"), [0; 0]);
    assert_eq!(starts_ms(&replay, "patient"), [10_501]);
}
