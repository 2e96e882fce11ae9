//! Running a helper program, such as git, for its output and within a time limit.

use std::io::{self, PipeReader, Read};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Output, Stdio};
use std::time::Duration;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use crate::base::secrets;
use crate::base::waiting::Wait;
use crate::{Context, Result};

const TRY_LIMIT: Duration = Duration::from_secs(30);
/// How long to wait for output before looking at the time, in milliseconds.
const GLANCE: u16 = 100;
/// How long a program that is cut has to remove its lock files.
const GRACE: Duration = Duration::from_millis(200);
/// Enough reads to empty the largest pipe.
const FINAL_READS: usize = 32;

/// One of the program's outputs.
struct Collected {
    /// Until it has closed.
    pipe: Option<PipeReader>,
    bytes: Vec<u8>,
}

/// Runs a program that should answer at once, and gives what it printed.
pub fn try_out(mut command: Command) -> Result<Output> {
    let program = command.get_program().to_owned();
    let mut wait = Wait::begin(format!("`{}`", program.display()), TRY_LIMIT);
    command.stdin(Stdio::null());
    match capture(command, &mut wait).context("run", &program)? {
        Some(output) => Ok(output),
        None => Err(wait.give_up("Run it by hand to see what it waits for")),
    }
}

/// Runs `command` to its end, or ends it with all its group and gives `None` when `wait` is over.
/// A daemon that it leaves behind, such as a key agent, is neither waited for nor ended.
pub(crate) fn capture(mut command: Command, wait: &mut Wait) -> io::Result<Option<Output>> {
    let (out_reader, out_writer) = io::pipe()?;
    let (err_reader, err_writer) = io::pipe()?;
    // In a group of its own, so that Ctrl-C does not kill the git that is saving the work.
    command.process_group(0);
    secrets::withhold_from(&mut command);
    let mut child = command.stdout(out_writer).stderr(err_writer).spawn()?;
    // It holds our copies of the pipes' other ends.
    drop(command);

    let output = watch(&mut child, [out_reader, err_reader], wait);
    if !matches!(output, Ok(Some(_))) {
        end_group(&mut child);
    }
    output
}

fn watch(child: &mut Child, pipes: [PipeReader; 2], wait: &mut Wait) -> io::Result<Option<Output>> {
    let mut outputs = pipes.map(|pipe| Collected {
        pipe: Some(pipe),
        bytes: Vec::new(),
    });
    let status = loop {
        let has_open_pipe = outputs.iter().any(|output| output.pipe.is_some());
        if has_open_pipe {
            read_ready(&mut outputs, GLANCE)?;
        } else {
            std::thread::sleep(wait.pause());
        }
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if wait.is_over() {
            return Ok(None);
        }
    };
    for _ in 0..FINAL_READS {
        if !read_ready(&mut outputs, 0)? {
            break;
        }
    }
    let [stdout, stderr] = outputs.map(|output| output.bytes);
    Ok(Some(Output {
        status,
        stdout,
        stderr,
    }))
}

/// Reads once from each pipe that is ready within `milliseconds`, and says whether more may come.
fn read_ready(outputs: &mut [Collected], milliseconds: u16) -> io::Result<bool> {
    let mut polled = Vec::new();
    for pipe in outputs.iter().filter_map(|output| output.pipe.as_ref()) {
        polled.push(PollFd::new(pipe.as_fd(), PollFlags::POLLIN));
    }
    match poll(&mut polled, milliseconds) {
        Ok(0) => return Ok(false),
        Ok(_) => {}
        Err(Errno::EINTR) => return Ok(true),
        Err(error) => return Err(error.into()),
    }
    let ready: Vec<bool> = polled.iter().map(|fd| fd.any().unwrap_or(true)).collect();

    let mut buffer = [0; 64 << 10];
    let open = outputs.iter_mut().filter(|output| output.pipe.is_some());
    for (output, is_ready) in open.zip(ready) {
        if is_ready && let Some(pipe) = &mut output.pipe {
            match pipe.read(&mut buffer)? {
                0 => output.pipe = None,
                length => output.bytes.extend_from_slice(&buffer[..length]),
            }
        }
    }
    Ok(true)
}

fn end_group(child: &mut Child) {
    let group = Pid::from_raw(child.id() as i32);
    let _ = killpg(group, Signal::SIGTERM);
    std::thread::sleep(GRACE);
    let _ = killpg(group, Signal::SIGKILL);
    // One that is stuck in the kernel outlasts even that, and is not waited for.
    let _ = child.try_wait();
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(script: &str, limit: Duration) -> Option<Output> {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        capture(command, &mut Wait::begin("a test", limit)).unwrap()
    }

    #[test]
    fn both_outputs_come_whole() {
        let script = "head -c 3000000 /dev/zero; echo said >&2; exit 3";
        let output = run(script, Duration::from_mins(2)).unwrap();
        assert_eq!(output.stdout.len(), 3_000_000);
        assert_eq!(output.stderr, b"said\n");
        assert_eq!(output.status.code(), Some(3));
    }

    #[test]
    fn a_program_that_hangs_is_ended_even_with_its_outputs_closed() {
        for script in ["sleep 600", "exec >&- 2>&-; sleep 600"] {
            assert!(run(script, Duration::from_millis(50)).is_none());
        }
    }

    #[test]
    fn a_daemon_that_keeps_the_pipes_open_is_not_waited_for() {
        let output = run("sleep 600 & echo $!", Duration::from_mins(2)).unwrap();
        let pid = String::from_utf8(output.stdout).unwrap();
        let daemon = Pid::from_raw(pid.trim().parse().unwrap());
        nix::sys::signal::kill(daemon, Signal::SIGKILL).unwrap();
    }
}
