//! Runs a forward pass on all cores, without counting on any one thread to be running.
//!
//! A token takes hundreds of parallel steps of some microseconds each, and on a busy machine a thread loses its core
//! for milliseconds at a time. So no thread waits for another's job: a job only reads shared data and returns its
//! result, and one that is late is done again. Nor is there a leader: the pass is a future, and the thread that ends a
//! step polls it to post the next.

use std::any::Any;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, OnceLock, PoisonError, RwLock};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crate::files::variable;

/// How long a thread watches for the next step before it repeats a late job or sleeps. Waking takes about as long.
const SPIN: Duration = Duration::from_micros(50);

/// The step in hand, and the thread that waits for its pass.
static BOARD: RwLock<Board> = RwLock::new(Board { step: None, caller: None });
/// Counts what waiting threads have to notice: new steps, and the ends of passes.
static NEWS: AtomicUsize = AtomicUsize::new(0);

struct Board {
    step: Option<Arc<Step>>,
    caller: Option<Thread>,
}

static HELPERS: LazyLock<Vec<Thread>> = LazyLock::new(|| {
    let help = || loop {
        work_until_news(NEWS.load(Ordering::Acquire));
    };
    // The others do the share of a thread that cannot start.
    let started = (1..count()).filter_map(|_| thread::Builder::new().name("outvet-model".into()).spawn(help).ok());
    started.map(|helper| helper.thread().clone()).collect()
});

/// How many threads share a pass, with the caller.
pub fn count() -> usize {
    static COUNT: LazyLock<usize> = LazyLock::new(|| {
        let chosen = variable("CANDLE_NUM_THREADS").and_then(|text| text.parse().ok());
        chosen.filter(|count| *count > 0).unwrap_or_else(candle_core::utils::get_num_threads)
    });
    *COUNT
}

/// Runs a future that awaits only [`in_parallel`]. Passes take turns, since each uses every core.
pub fn run<T: Send + 'static>(pass: impl Future<Output = T> + Send + 'static) -> T {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = lock(&TURN);
    let output = Arc::new(Mutex::new(None));
    let slot = output.clone();
    let future = Box::pin(async move {
        let value = pass.await;
        *lock(&slot) = Some(value);
    });
    let pass = Arc::new(Pass { future: Mutex::new(Some(future)), end: OnceLock::new() });
    change_board(|board| board.caller = Some(thread::current()));
    pass.clone().wake();
    let panic = loop {
        let seen = NEWS.load(Ordering::Acquire);
        match pass.end.get() {
            Some(panic) => break lock(panic).take(),
            None => work_until_news(seen),
        }
    };
    change_board(|board| *board = Board { step: None, caller: None });
    let output = lock(&output).take();
    output.unwrap_or_else(|| resume_unwind(panic.unwrap_or_else(|| Box::new("the pass has no output"))))
}

/// The results of `job` for `0..count`. A job may run more than once, and even after this has returned.
pub async fn in_parallel(count: usize, job: impl Fn(usize) -> Vec<f32> + Send + Sync + 'static) -> Results {
    let step = Arc::new(Step {
        job: Box::new(job),
        results: (0..count).map(|_| OnceLock::new()).collect(),
        claimed: AtomicUsize::new(0),
        finished: AtomicUsize::new(0),
        panic: Mutex::new(None),
        waker: OnceLock::new(),
    });
    if count <= 1 {
        step.take_jobs();
    } else if super::linear::uses_candle_threads() {
        // They spin between candle's products, so other threads would fight them for the cores.
        candle_core::utils::barrier_pool().execute(|_| step.take_jobs());
    } else {
        poll_fn(|context| {
            if step.waker.set(context.waker().clone()).is_err() {
                return Poll::Ready(());
            }
            change_board(|board| board.step = Some(step.clone()));
            announce(&HELPERS);
            Poll::Pending
        })
        .await;
    }
    if let Some(panic) = lock(&step.panic).take() {
        resume_unwind(panic);
    }
    Results(step)
}

pub struct Results(Arc<Step>);

impl Results {
    /// In the order of the jobs.
    pub fn iter(&self) -> impl Iterator<Item = &[f32]> {
        self.0.results.iter().filter_map(OnceLock::get).map(Vec::as_slice)
    }
}

type Panic = Mutex<Option<Box<dyn Any + Send>>>;

struct Pass {
    future: Mutex<Option<Pin<Box<dyn Future<Output = ()> + Send>>>>,
    end: OnceLock<Panic>,
}

impl Wake for Pass {
    /// Goes on with the pass on this thread, up to its next step.
    fn wake(self: Arc<Self>) {
        let waker = Waker::from(self.clone());
        let mut slot = lock(&self.future);
        let Some(future) = slot.as_mut() else { return };
        let polled = catch_unwind(AssertUnwindSafe(|| future.as_mut().poll(&mut Context::from_waker(&waker))));
        if !matches!(polled, Ok(Poll::Pending)) {
            *slot = None;
            _ = self.end.set(Mutex::new(polled.err()));
            announce(&[]);
        }
    }
}

struct Step {
    job: Box<dyn Fn(usize) -> Vec<f32> + Send + Sync>,
    results: Vec<OnceLock<Vec<f32>>>,
    claimed: AtomicUsize,
    finished: AtomicUsize,
    panic: Panic,
    waker: OnceLock<Waker>,
}

impl Step {
    fn take_jobs(&self) {
        loop {
            let index = self.claimed.fetch_add(1, Ordering::Relaxed);
            if index >= self.results.len() {
                return;
            }
            self.do_job(index);
        }
    }

    fn do_job(&self, index: usize) {
        let result = catch_unwind(AssertUnwindSafe(|| (self.job)(index))).unwrap_or_else(|panic| {
            *lock(&self.panic) = Some(panic);
            Vec::new()
        });
        let is_first = self.results[index].set(result).is_ok();
        if is_first
            && self.finished.fetch_add(1, Ordering::AcqRel) + 1 == self.results.len()
            && let Some(waker) = self.waker.get()
        {
            waker.wake_by_ref();
        }
    }
}

/// Helps with the step in hand, and returns when [`NEWS`] is no longer `seen`.
fn work_until_news(seen: usize) {
    let has_news = || NEWS.load(Ordering::Acquire) != seen;
    let step = BOARD.read().unwrap_or_else(PoisonError::into_inner).step.clone();
    if let Some(step) = &step {
        step.take_jobs();
    }
    let started = Instant::now();
    while !has_news() && started.elapsed() < SPIN {
        std::hint::spin_loop();
    }
    if let Some(step) = step {
        while !has_news()
            && let Some(late) = step.results.iter().position(|result| result.get().is_none())
        {
            step.do_job(late);
        }
    }
    while !has_news() {
        thread::park();
    }
}

fn change_board(change: impl FnOnce(&mut Board)) {
    change(&mut BOARD.write().unwrap_or_else(PoisonError::into_inner));
}

/// Tells the caller, and `helpers`, to look again. It costs little for a thread that is awake.
fn announce(helpers: &[Thread]) {
    NEWS.fetch_add(1, Ordering::Release);
    let caller = BOARD.read().unwrap_or_else(PoisonError::into_inner).caller.clone();
    helpers.iter().chain(&caller).for_each(Thread::unpark);
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    async fn numbers(count: usize, job: impl Fn(usize) -> f32 + Send + Sync + 'static) -> Vec<f32> {
        in_parallel(count, move |index| vec![job(index)]).await.iter().flatten().copied().collect()
    }

    #[test]
    fn passes_from_several_threads_keep_their_results_in_order() {
        thread::scope(|scope| {
            for caller in 0..4 {
                scope.spawn(move || {
                    for _ in 0..20 {
                        run(async move {
                            for count in 0..30 {
                                let job = move |index| (caller * 1000 + count * index) as f32;
                                assert_eq!(numbers(count, job).await, (0..count).map(job).collect::<Vec<_>>());
                            }
                        });
                    }
                });
            }
        });
    }

    #[test]
    fn a_pass_goes_on_while_a_thread_is_stuck_in_a_job() {
        if count() == 1 || crate::llama::linear::uses_candle_threads() {
            return eprintln!("skipped: there is no other thread to go on");
        }
        let (release, held) = mpsc::channel::<()>();
        let held = Mutex::new(Some(held));
        let (report, reported) = mpsc::channel();
        let job = move |index| {
            let first_call = lock(&held).take();
            if let Some(held) = first_call {
                _ = report.send(held.recv_timeout(Duration::from_secs(60)));
            }
            index as f32
        };
        let found = run(async move {
            let found = [numbers(3, job).await, numbers(2, |_| 7.0).await].concat();
            _ = release.send(());
            found
        });
        assert_eq!(found, [0.0, 1.0, 2.0, 7.0, 7.0]);
        assert_eq!(reported.recv(), Ok(Ok(())), "the pass waited for the job to give up");
    }

    #[test]
    fn a_panic_in_a_job_reaches_the_caller_and_the_next_pass_runs() {
        let panic = catch_unwind(|| run(numbers(8, |index| if index == 5 { panic!("job 5") } else { 0.0 })));
        assert_eq!(panic.unwrap_err().downcast_ref(), Some(&"job 5"));
        assert_eq!(run(numbers(2, |index| index as f32)), [0.0, 1.0]);
    }
}
