//! All that differs between Linux and macOS, and all of the kit's unsafe code.
#![allow(unsafe_code)]

use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::libc;
use nix::sys::signal::{SigHandler, SigSet, Signal};

pub use system::{
    adopt_orphans, boot_id, command_line, has_variable, path_of_descriptor, pids, process_info,
};

/// Which of the two systems this is, for a tool that must name a program that only one has.
pub const IS_MACOS: bool = cfg!(target_os = "macos");

/// What the system says of a process.
pub struct ProcessInfo {
    pub pid: i32,
    pub parent: i32,
    /// When it began, in the system's own unit.
    pub started: u64,
    pub name: String,
    /// It has ended, and nobody has reaped it yet.
    pub is_zombie: bool,
}

/// Whether this process runs as root.
pub fn is_root() -> bool {
    nix::unistd::Uid::current().is_root()
}

/// Whether this process inherited an order to ignore `signal`, as `nohup` and a shell's `&` give.
pub fn is_ignored(signal: Signal) -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and with no new action the call only writes the
    // present one into it.
    unsafe {
        let mut present: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal as i32, std::ptr::null(), &mut present) == 0
            && present.sa_sigaction == libc::SIG_IGN
    }
}

/// What SIGINT and SIGTERM do to a process.
#[derive(Clone, Copy)]
pub enum Interrupts {
    /// Nothing.
    Ignored,
    /// They end it, unless it listens for them.
    Heeded,
}

/// Sets that for this process, and for any program that it becomes.
pub fn set_interrupts(interrupts: Interrupts) {
    let action = match interrupts {
        Interrupts::Ignored => SigHandler::SigIgn,
        Interrupts::Heeded => SigHandler::SigDfl,
    };
    for signal in [Signal::SIGINT, Signal::SIGTERM] {
        // SAFETY: neither action runs any of our code. The call fails only for a signal that cannot
        // be caught.
        let _ = unsafe { nix::sys::signal::signal(signal, action) };
    }
}

/// Makes `command` start in a session of its own with default signal handling. Where the system
/// can, it is also told to end if this process dies, so that an agent does not go on spending with
/// nobody counting.
pub fn detach(command: &mut Command) {
    let prepare = || {
        nix::unistd::setsid()?;
        for signal in Signal::iterator() {
            // SAFETY: the default action runs none of our code. SIGKILL and SIGSTOP refuse, and
            // need no reset.
            let _ = unsafe { nix::sys::signal::signal(signal, SigHandler::SigDfl) };
        }
        SigSet::empty().thread_set_mask()?;
        system::end_with_parent()
    };
    // SAFETY: between fork and exec `prepare` makes only async-signal-safe system calls, and
    // allocates nothing.
    unsafe { command.pre_exec(prepare) };
}

#[cfg(target_os = "linux")]
mod system {
    use std::fs::{self, File};
    use std::io::{self, Read};
    use std::path::PathBuf;
    use std::sync::LazyLock;

    use nix::sys::prctl;

    use super::{ProcessInfo, Signal};

    pub fn process_info(pid: i32) -> Option<ProcessInfo> {
        let mut buffer = [0; 1024];
        let mut file = File::open(format!("/proc/{pid}/stat")).ok()?;
        let length = file.read(&mut buffer).ok()?;
        let stat = String::from_utf8_lossy(&buffer[..length]);
        // The name stands in brackets, and may itself hold any character.
        let (_pid, after_pid) = stat.split_once('(')?;
        let (name, after_name) = after_pid.rsplit_once(") ")?;
        let fields: Vec<&str> = after_name.split(' ').collect();
        // proc(5) numbers the fields from 1, and the name is the second.
        let field = |number: usize| fields.get(number - 3).copied();
        let state = field(3)?;
        let parent = field(4)?.parse().ok()?;
        let threads = field(20)?;
        let started = field(22)?.parse().ok()?;
        Some(ProcessInfo {
            pid,
            parent,
            started,
            name: name.to_owned(),
            // A main thread that has left shows as a zombie while the other threads work on.
            is_zombie: matches!(state, "Z" | "X") && matches!(threads, "0" | "1"),
        })
    }

    pub fn pids() -> Vec<i32> {
        let Ok(entries) = fs::read_dir("/proc") else {
            return Vec::new();
        };
        entries
            .flatten()
            .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
            .collect()
    }

    /// A number that differs from one boot to the next.
    pub fn boot_id() -> u32 {
        static BOOT_ID: LazyLock<Option<u32>> = LazyLock::new(|| {
            let uuid = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
            u32::from_str_radix(uuid.get(..8)?, 16).ok()
        });
        BOOT_ID.unwrap_or(0)
    }

    pub fn command_line(pid: i32) -> Vec<u8> {
        fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default()
    }

    pub fn has_variable(pid: i32, assignment: &str) -> bool {
        let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        environment
            .split(|&byte| byte == 0)
            .any(|entry| entry == assignment.as_bytes())
    }

    /// The file that this process has open as `descriptor`.
    pub fn path_of_descriptor(descriptor: i32) -> Option<PathBuf> {
        fs::read_link(format!("/proc/self/fd/{descriptor}")).ok()
    }

    /// Makes orphaned descendants this process's children, and says whether the system can.
    pub fn adopt_orphans() -> bool {
        prctl::set_child_subreaper(true).is_ok()
    }

    pub fn end_with_parent() -> io::Result<()> {
        Ok(prctl::set_pdeathsig(Signal::SIGTERM)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::fs::File;
    use std::path::PathBuf;

    use nix::fcntl::{FcntlArg, fcntl};
    use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

    use super::ProcessInfo;

    fn query<T>(
        pid: i32,
        what: ProcessRefreshKind,
        read: impl FnOnce(&sysinfo::Process) -> T,
    ) -> Option<T> {
        if pid <= 0 {
            return None;
        }
        let pid = Pid::from_u32(pid as u32);
        let mut system = System::new();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, what);
        system.process(pid).map(read)
    }

    pub fn process_info(pid: i32) -> Option<ProcessInfo> {
        query(pid, ProcessRefreshKind::nothing(), |process| ProcessInfo {
            pid,
            parent: process.parent().map_or(0, |parent| parent.as_u32() as i32),
            started: process.start_time(),
            name: process.name().to_string_lossy().into_owned(),
            is_zombie: process.status() == ProcessStatus::Zombie,
        })
    }

    pub fn pids() -> Vec<i32> {
        let mut system = System::new();
        system.refresh_processes_specifics(
            ProcessesToUpdate::All,
            true,
            ProcessRefreshKind::nothing(),
        );
        system
            .processes()
            .keys()
            .map(|pid| pid.as_u32() as i32)
            .collect()
    }

    /// Start times count from 1970 here, so they tell one boot from another by themselves.
    pub fn boot_id() -> u32 {
        0
    }

    pub fn command_line(pid: i32) -> Vec<u8> {
        let what = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
        query(pid, what, |process| {
            process.cmd().join(" ".as_ref()).into_encoded_bytes()
        })
        .unwrap_or_default()
    }

    pub fn has_variable(pid: i32, assignment: &str) -> bool {
        let what = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
        query(pid, what, |process| {
            process.environ().iter().any(|entry| entry == assignment)
        })
        .unwrap_or(false)
    }

    pub fn path_of_descriptor(descriptor: i32) -> Option<PathBuf> {
        let file = File::options()
            .append(true)
            .open(format!("/dev/fd/{descriptor}"))
            .ok()?;
        let mut path = PathBuf::new();
        fcntl(&file, FcntlArg::F_GETPATH(&mut path)).ok()?;
        Some(path)
    }

    pub fn adopt_orphans() -> bool {
        false
    }

    #[allow(clippy::unnecessary_wraps, reason = "Linux's can fail")]
    pub fn end_with_parent() -> std::io::Result<()> {
        Ok(())
    }
}
