//! The one loop that takes a run to its end, for the library, the command line, the gateway and the bindings.

use outvet::internal::{Site, Verdicts};
use outvet::{Profile, Reply, Run, RunResult};

use crate::{Event, trace};

/// Where replies come from: a [`Session`](crate::Session) with a provider, or the caller's own client.
pub trait Model {
    /// A mistake of the caller's, which leaves no result. A provider's failure is recorded in the run.
    type Error;

    /// The reply to the run's current request, after any retries. `None` means that the run is over.
    fn next_reply<T>(
        &mut self,
        run: &mut Run<T>,
        on_event: &mut (dyn FnMut(Event<'_>) + Send),
    ) -> impl Future<Output = Result<Option<Reply>, Self::Error>>;

    /// The profile that shaped the latest request.
    fn profile(&self) -> Option<&Profile>;
}

/// Follows a run. Any function of an [`Event`] is one.
pub trait Observer: Send {
    fn event(&mut self, event: Event<'_>);

    /// Runs the rules in Python or JavaScript, and gives a verdict for each site. Without verdicts, the run ends.
    fn judge(&mut self, _sites: &[Site]) -> impl Future<Output = Option<Verdicts>> {
        std::future::ready(None)
    }

    /// Runs the check of a reply. A server overrides it to keep a long check from holding up other requests.
    fn run_check<R>(&self, _reply_bytes: usize, check: impl FnOnce() -> R) -> R {
        check()
    }
}

impl<F: FnMut(Event<'_>) + Send> Observer for F {
    fn event(&mut self, event: Event<'_>) {
        self(event);
    }
}

/// Asks the model and checks each reply, until the run is over.
pub async fn drive<T, M: Model>(
    run: Run<T>,
    model: &mut M,
    observer: &mut impl Observer,
) -> Result<RunResult<T>, M::Error> {
    let name = run.request().map(|request| request.name.clone()).unwrap_or_default();
    trace::in_run(&name, ask_until_over(run, model, observer)).await
}

async fn ask_until_over<T, M: Model>(
    mut run: Run<T>,
    model: &mut M,
    observer: &mut impl Observer,
) -> Result<RunResult<T>, M::Error> {
    while let Some(reply) = model.next_reply(&mut run, &mut |event| tell(observer, event)).await? {
        let pending = observer.run_check(reply.text.len(), || run.begin_reply(reply));
        tell(observer, Event::Answered { reply: pending.reply(), profile: model.profile() });
        let sites = pending.sites();
        let verdicts = if sites.is_empty() { Some(Verdicts::new()) } else { observer.judge(sites).await };
        let Some(verdicts) = verdicts else {
            run.give_up("the rules in Python or JavaScript gave no verdicts");
            break;
        };
        run.resume_reply(pending, &verdicts);
        if let Some(attempt) = run.attempts().last() {
            tell(observer, Event::Checked(attempt));
        }
    }
    let result = run.finish();
    trace::note_result(&result);
    Ok(result)
}

fn tell(observer: &mut impl Observer, event: Event<'_>) {
    trace::note_event(&event);
    observer.event(event);
}
