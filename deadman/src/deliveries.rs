//! Slow jobs side by side, so that none holds up another and the look ends on time whatever they
//! do.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use nightkit_core::base::cli;

/// With the grace and the last write of the state, this keeps a look within 30 seconds.
const LOOK_TIME: Duration = Duration::from_secs(25);
/// Time for a delivery that met the deadline to tidy up and say so.
const GRACE: Duration = Duration::from_secs(1);
/// What a delivery has at least, so that a look that was slow, or slept with the machine, still
/// pages.
const MINIMUM_TIME: Duration = Duration::from_secs(5);

/// Whether a delivery was made, or why not. The words never hold a URL.
pub type DeliveryResult = Result<(), String>;

/// The moment by which every delivery should be over.
#[derive(Clone, Copy)]
pub struct Deadline(Instant);

impl Deadline {
    /// That of a look which begins now.
    pub fn for_look() -> Self {
        Self(Instant::now() + LOOK_TIME)
    }

    pub fn time_left(self) -> Duration {
        self.0.saturating_duration_since(Instant::now())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct DeliveryId(usize);

pub struct Deliveries {
    deadline: Deadline,
    /// By id, the words that complete "could not …".
    purposes: Vec<String>,
    sender: Sender<(DeliveryId, DeliveryResult)>,
    receiver: Receiver<(DeliveryId, DeliveryResult)>,
}

impl Deliveries {
    pub fn until(deadline: Deadline) -> Self {
        let (sender, receiver) = mpsc::channel();
        Self {
            deadline: Deadline(deadline.0.max(Instant::now() + MINIMUM_TIME)),
            purposes: Vec::new(),
            sender,
            receiver,
        }
    }

    /// Runs `deliver` on a thread of its own. `purpose` completes "could not …".
    pub fn start(
        &mut self,
        purpose: &str,
        deliver: impl FnOnce(Deadline) -> DeliveryResult + Send + 'static,
    ) -> DeliveryId {
        let id = DeliveryId(self.purposes.len());
        self.purposes.push(purpose.to_owned());
        let deadline = self.deadline;
        let sender = self.sender.clone();
        let spawned = thread::Builder::new().spawn(move || sender.send((id, deliver(deadline))));
        if let Err(error) = spawned {
            let _ = self.sender.send((id, Err(error.to_string())));
        }
        id
    }

    /// Waits, reports each failure, and gives the deliveries that were made. A thread that is still
    /// in a call that takes no timeout, such as a DNS look-up or a lock, ends with the process.
    pub fn finish(self) -> Vec<DeliveryId> {
        drop(self.sender);
        let mut results = vec![Err("it did not finish in time".to_owned()); self.purposes.len()];
        let end_of_grace = Deadline(self.deadline.0 + GRACE);
        while let Ok((id, result)) = self.receiver.recv_timeout(end_of_grace.time_left()) {
            results[id.0] = result;
        }

        let mut delivered = Vec::new();
        for (index, result) in results.into_iter().enumerate() {
            match result {
                Ok(()) => delivered.push(DeliveryId(index)),
                Err(why) => cli::say(format!("could not {}: {why}", self.purposes[index])),
            }
        }
        delivered
    }
}
