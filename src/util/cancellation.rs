//! Stops long computations on request.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

use crate::error::{Error, Result};

/// How often a waiting thread looks for a cancellation or a timeout.
pub const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// A flag that stops the work which holds a clone of it. Other work is not affected.
#[derive(Clone, Debug, Default)]
pub struct CancellationToken(Arc<AtomicBool>);

impl CancellationToken {
    /// A signal handler may call this.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    /// Fails with [`Error::Cancelled`] after [`Self::cancel`].
    pub fn check(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }
}

/// Runs `work` on another thread, and calls `poll` on this one until it ends. An error of `poll` cancels the token of
/// `work`, and is the result.
pub fn run_polled<T: Send>(
    poll: &mut dyn FnMut() -> Result<()>,
    work: impl FnOnce(&CancellationToken) -> Result<T> + Send,
) -> Result<T> {
    let (token, (sender, receiver)) = (&CancellationToken::default(), mpsc::channel());
    thread::scope(|scope| {
        scope.spawn(move || drop(sender.send(work(token))));
        loop {
            match receiver.recv_timeout(POLL_INTERVAL) {
                Ok(outcome) => return poll().and(outcome),
                Err(RecvTimeoutError::Timeout) => poll().inspect_err(|_| token.cancel())?,
                // The scope passes the panic on.
                Err(RecvTimeoutError::Disconnected) => return Err(Error::Cancelled),
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failing_poll_stops_the_work() {
        let timeout = Error::Timeout(String::new());
        let spin = |token: &CancellationToken| std::iter::repeat(()).try_for_each(|()| token.check());
        assert_eq!(run_polled(&mut || Err(timeout.clone()), spin), Err(timeout));
    }
}
