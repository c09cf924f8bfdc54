//! The thread that times scripts.
//!
//! It samples what each Vm is doing, so a tick never reads the clock. When one is overdue it sends SIGURG to that Vm's
//! thread, whose handler arms the guard's hook: setting a hook from here would race with the collector. Without
//! signals, the hook is always on and finds the meter overdue by itself.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use crate::error::Error;
use crate::lock::lock;

/// What a Vm's thread is doing.
pub(super) mod activity {
    pub(in super::super) const HOST: u8 = 0;
    /// Running a script, with only the deadline to meet.
    pub(in super::super) const SCRIPT: u8 = 1;
    /// Running a script under a budget.
    pub(in super::super) const METERED: u8 = 2;
}

const SHORTEST_PERIOD: Duration = Duration::from_millis(1);
const LONGEST_PERIOD: Duration = Duration::from_millis(50);

static METERS: Mutex<Vec<Arc<Meter>>> = Mutex::new(Vec::new());
static METER_ADDED: Condvar = Condvar::new();
static ON_STUCK: OnceLock<fn(&Error)> = OnceLock::new();

/// Has the watchdog's thread call `give_up` when a script has run for three times its limit, which means that it is
/// inside a C function that no hook can stop. The command line exits there.
pub(crate) fn on_stuck(give_up: fn(&Error)) {
    ON_STUCK.get_or_init(|| give_up);
}

/// What a Vm and the watchdog share. Times are in nanoseconds.
pub(super) struct Meter {
    pub limit: Duration,
    period: Duration,
    /// The limit and one period, since the first sample may count time from before the budget.
    allowance: u64,
    pub activity: AtomicU8,
    pub spent: AtomicU64,
    /// For how long the script has been overdue without the hook running.
    pub ignored: AtomicU64,
    /// Counts the starts and ends of writes, so it is odd during one.
    pub writes: AtomicU64,
    pub when_stuck: OnceLock<Box<dyn Fn() + Send + Sync>>,
    writes_seen: AtomicU64,
    deadline: Mutex<Option<Instant>>,
    expired: AtomicBool,
    thread: signal::Thread,
}

impl Meter {
    pub(super) fn new(limit: Duration) -> Arc<Self> {
        let period = (limit / 32).clamp(SHORTEST_PERIOD, LONGEST_PERIOD);
        Arc::new(Self {
            limit,
            period,
            allowance: nanoseconds(limit.saturating_add(period)),
            activity: AtomicU8::new(activity::HOST),
            spent: AtomicU64::new(0),
            ignored: AtomicU64::new(0),
            writes: AtomicU64::new(0),
            when_stuck: OnceLock::new(),
            writes_seen: AtomicU64::new(0),
            deadline: Mutex::new(None),
            expired: AtomicBool::new(false),
            thread: signal::this_thread(),
        })
    }

    #[inline]
    pub(super) fn overspent(&self) -> bool {
        self.spent.load(Relaxed) >= self.allowance
    }

    #[inline]
    pub(super) fn expired(&self) -> bool {
        self.expired.load(Relaxed)
    }

    pub(super) fn set_deadline(&self, deadline: Option<Instant>) {
        let mut held = lock(&self.deadline);
        *held = deadline;
        self.expired.store(false, Relaxed);
    }

    fn sample(&self, now: Instant, elapsed: Duration) {
        // A process that was suspended has not been running its script.
        let elapsed = nanoseconds(elapsed.min(4 * self.period));
        if let Some(deadline) = *lock(&self.deadline) {
            self.expired.store(now >= deadline, Relaxed);
        }
        let writes = self.writes.load(Relaxed);
        let blocked = self.writes_seen.swap(writes, Relaxed) == writes && writes % 2 == 1;
        let activity = if blocked { activity::HOST } else { self.activity.load(Relaxed) };
        if activity == activity::METERED {
            self.spent.fetch_add(elapsed, Relaxed);
        }
        if activity == activity::HOST || !(self.overspent() || self.expired()) {
            self.ignored.store(0, Relaxed);
            return;
        }
        signal::interrupt(self.thread);
        if self.ignored.fetch_add(elapsed, Relaxed) / 2 < nanoseconds(self.limit) {
            return;
        }
        self.ignored.store(0, Relaxed);
        if let Some(give_up) = self.when_stuck.get() {
            give_up();
        } else if let Some(give_up) = ON_STUCK.get() {
            give_up(&Error::new(format!(
                "a script is stuck in one call, such as a slow string.find, at three times the time limit of {} s",
                self.limit.as_secs_f64()
            )));
        }
    }
}

fn nanoseconds(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}

pub(super) fn watch(meter: &Arc<Meter>) -> std::io::Result<()> {
    static STARTED: OnceLock<Result<(), std::io::ErrorKind>> = OnceLock::new();
    (*STARTED.get_or_init(|| {
        signal::install_handler();
        std::thread::Builder::new().name("sinew watchdog".into()).spawn(run).map(drop).map_err(|error| error.kind())
    }))?;
    lock(&METERS).push(meter.clone());
    METER_ADDED.notify_one();
    Ok(())
}

/// Once this returns, the meter's thread gets no more signals.
pub(super) fn forget(meter: &Arc<Meter>) {
    lock(&METERS).retain(|other| !Arc::ptr_eq(other, meter));
}

fn run() {
    loop {
        let meters = METER_ADDED.wait_while(lock(&METERS), |meters| meters.is_empty());
        let period = meters.unwrap_or_else(PoisonError::into_inner).iter().map(|meter| meter.period).min();
        let start = Instant::now();
        std::thread::sleep(period.unwrap_or(LONGEST_PERIOD));
        let now = Instant::now();
        for meter in lock(&METERS).iter() {
            meter.sample(now, now - start);
        }
    }
}

#[cfg(unix)]
#[allow(unsafe_code)]
mod signal {
    pub(super) type Thread = usize;

    pub(super) fn this_thread() -> Thread {
        // SAFETY: it has no preconditions.
        unsafe { libc::pthread_self() as Thread }
    }

    pub(super) fn interrupt(thread: Thread) {
        // SAFETY: the thread is alive, since its Vm can't leave it and has not been dropped.
        unsafe { libc::pthread_kill(thread as libc::pthread_t, libc::SIGURG) };
    }

    pub(super) fn install_handler() {
        extern "C" fn handle(_: libc::c_int) {
            super::super::native::interrupt();
        }
        // SAFETY: the handler only reads a thread-local pointer and calls `lua_sethook`, which is made for signals.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = handle as *const () as usize;
            action.sa_flags = libc::SA_RESTART;
            libc::sigaction(libc::SIGURG, &action, std::ptr::null_mut());
        }
    }
}

#[cfg(not(unix))]
mod signal {
    pub(super) type Thread = ();
    pub(super) fn this_thread() {}
    pub(super) fn interrupt(_: Thread) {}
    pub(super) fn install_handler() {}
}
