//! Runs jobs on threads and hands over their results in order, even if some never return.
//!
//! No thread can be stopped inside a C function. A job that is stuck there gives its result from outside, through
//! [`GiveUp`]; its thread is left behind, and another takes its place.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{Sender, channel};

use crate::error::{Error, Result};

/// As much as a main thread has, so that what `sinew run` can load a test can too.
const STACK_SIZE: usize = 8 << 20;

/// Gives a job's result in its stead. Any thread may call it.
pub(super) type GiveUp<R> = Arc<dyn Fn(R) + Send + Sync>;

struct Answer<R> {
    job: usize,
    result: R,
    thread_is_lost: bool,
}

/// Calls `work` with each number below `count`, and `take` with each result in that order. `work` must not panic.
pub(super) fn run_in_order<R: Send + 'static>(
    count: usize,
    threads: usize,
    work: impl Fn(usize, GiveUp<R>) -> R + Send + Sync + 'static,
    mut take: impl FnMut(usize, R) -> Result<()>,
) -> Result<()> {
    let (work, next, (sender, answers)) = (Arc::new(work), Arc::new(AtomicUsize::new(0)), channel());
    let start_thread = || {
        let (work, next, sender) = (work.clone(), next.clone(), sender.clone());
        let builder = std::thread::Builder::new().name("sinew test".into()).stack_size(STACK_SIZE);
        let started = builder.spawn(move || serve(count, &next, &*work, &sender));
        started.map(drop).map_err(|error| Error::new(format!("can't start a thread: {error}; try fewer --jobs")))
    };
    (0..threads.min(count)).try_for_each(|_| start_thread())?;
    let mut early = BTreeMap::new();
    for job in 0..count {
        let result = loop {
            if let Some(result) = early.remove(&job) {
                break result;
            }
            let answer: Answer<R> = answers.recv().map_err(|error| Error::new(error.to_string()))?;
            if answer.thread_is_lost {
                start_thread()?;
            }
            early.insert(answer.job, answer.result);
        };
        take(job, result)?;
    }
    Ok(())
}

fn serve<R: Send + 'static>(
    count: usize,
    next: &AtomicUsize,
    work: &impl Fn(usize, GiveUp<R>) -> R,
    sender: &Sender<Answer<R>>,
) {
    loop {
        let job = next.fetch_add(1, Relaxed);
        if job >= count {
            return;
        }
        let (sender, answered) = (sender.clone(), AtomicBool::new(false));
        let answer = Arc::new(move |result, thread_is_lost| {
            !answered.swap(true, Relaxed) && sender.send(Answer { job, result, thread_is_lost }).is_ok()
        });
        let from_outside = answer.clone();
        let give_up = Arc::new(move |result| {
            from_outside(result, true);
        });
        if !answer(work(job, give_up), false) {
            return;
        }
    }
}
