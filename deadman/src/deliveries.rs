//! Slow jobs side by side, so that none holds up another and the look ends on time whatever they do.

use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use nightkit_core::cli;

/// Whether an errand was done, or why not. The words never hold a URL.
pub type Done = Result<(), String>;

/// The moment by which every errand should be over.
#[derive(Clone, Copy)]
pub struct Deadline(Instant);

impl Deadline {
    /// With the grace and the last write of the memory, this keeps a look that begins now within 30 seconds.
    pub fn of_a_look() -> Self {
        Self(Instant::now() + Duration::from_secs(25))
    }

    pub fn left(self) -> Duration {
        self.0.saturating_duration_since(Instant::now())
    }
}

/// Time for an errand that met the deadline to tidy up and say so.
const GRACE: Duration = Duration::from_secs(1);
/// What an errand has at least, so that a look that was slow to see, or slept with the machine, still pages.
const LEAST: Duration = Duration::from_secs(5);

/// Each errand has the words for its failure, and a receipt that comes back if it succeeds.
pub struct Errands<R> {
    deadline: Deadline,
    begun: Vec<(String, R)>,
    sender: Sender<(usize, Done)>,
    receiver: Receiver<(usize, Done)>,
}

impl<R> Errands<R> {
    pub fn until(deadline: Deadline) -> Self {
        let (sender, receiver) = mpsc::channel();
        Self { deadline: Deadline(deadline.0.max(Instant::now() + LEAST)), begun: Vec::new(), sender, receiver }
    }

    /// `purpose` completes "could not …".
    pub fn begin(&mut self, purpose: String, receipt: R, errand: impl FnOnce(Deadline) -> Done + Send + 'static) {
        let (number, deadline, sender) = (self.begun.len(), self.deadline, self.sender.clone());
        self.begun.push((purpose, receipt));
        if let Err(error) = std::thread::Builder::new().spawn(move || sender.send((number, errand(deadline)))) {
            let _ = self.sender.send((number, Err(error.to_string())));
        }
    }

    /// Waits, reports each failure, and gives the other receipts. A thread that is still in a call that takes no
    /// timeout, such as a DNS look-up or a lock, ends with the process.
    pub fn finish(self) -> Vec<R> {
        drop(self.sender);
        let mut results: Vec<Done> = vec![Err("it did not finish in time".into()); self.begun.len()];
        let last_call = Deadline(self.deadline.0 + GRACE);
        while let Ok((number, done)) = self.receiver.recv_timeout(last_call.left()) {
            results[number] = done;
        }
        let receipt = |((purpose, receipt), done): ((String, R), Done)| {
            done.map(|()| receipt).map_err(|why| cli::say(format!("could not {purpose}: {why}"))).ok()
        };
        self.begun.into_iter().zip(results).filter_map(receipt).collect()
    }
}
