//! A scratch project, a shell with an environment built from nothing, and the real binaries on its
//! `PATH`.

use std::fs::{self, File};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{SigHandler, Signal, kill, killpg};
use nix::unistd::Pid;
use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};

/// Only a hang should reach this, however busy the machine is.
const PATIENCE: Duration = Duration::from_secs(120);

/// Ends a loop that the guard fails to end.
const TURN_LIMIT: u32 = 30;

/// Stops a script at its first failing command, and gives it `exits`.
const PRELUDE: &str = include_str!("prelude.sh");
/// What the prelude ends a script with when a command before the last has failed.
const STOPPED_EARLY: i32 = 99;

pub const TOOLS: [&str; 10] = [
    "runaway-guard",
    "verify-gate",
    "nightlog",
    "morning-brief",
    "handoff",
    "deadman",
    "episode",
    "nighthook",
    "nightbranch",
    "nightkit",
];

/// `dir` is the project. `out`, which is `$OUT` in a script, is a folder outside it for a test's
/// own marks.
pub struct Night {
    pub dir: PathBuf,
    pub home: PathBuf,
    pub out: PathBuf,
    pub env: Vec<(String, String)>,
    pub patience: Duration,
    top: TempDir,
}

/// A script's exit code, stdout and stderr.
#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

/// A script in the background, in its own process group, which is killed when this is dropped.
pub struct Job(Child);

/// A file for a script's output. A pipe would stay open for as long as anything that the script
/// left running.
struct Capture(NamedTempFile);

impl Capture {
    fn new_in(folder: &Path) -> Self {
        Self(NamedTempFile::new_in(folder).unwrap())
    }

    fn writer(&self) -> File {
        File::options().append(true).open(&self.0).unwrap()
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.0).unwrap()).into_owned()
    }
}

/// The root of the repository.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The folder of the built tools.
pub fn binaries() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_nightlog")).parent().unwrap()
}

impl Night {
    pub fn new() -> Self {
        let top = TempDir::with_prefix("night-").unwrap();
        let scratch = top.path().canonicalize().unwrap();
        let home = scratch.join("home");
        // The project lies in the home folder, so that the search for a state folder never leaves
        // the scratch space.
        let dir = home.join("my project");
        let out = scratch.join("out");
        fs::create_dir_all(&dir).unwrap();
        fs::create_dir(&out).unwrap();

        let inherited_path = std::env::var("PATH").unwrap();
        let path = format!("{}:{inherited_path}", binaries().display());
        let env = vec![
            ("PATH".into(), path),
            ("HOME".into(), home.display().to_string()),
            ("OUT".into(), out.display().to_string()),
            ("REPO".into(), repository().display().to_string()),
            ("TZ".into(), "UTC".into()),
            ("LANG".into(), "C.UTF-8".into()),
            ("GIT_CONFIG_NOSYSTEM".into(), "1".into()),
        ];
        Self {
            dir,
            home,
            out,
            env,
            patience: PATIENCE,
            top,
        }
    }

    /// A project that is a git repository, with `app.txt` and `files` committed.
    pub fn repo(files: &[(&str, &str)]) -> Self {
        let night = Self::new();
        night.write("app.txt", "v0\n");
        for (path, text) in files {
            night.write(path, text);
        }
        night.ok(
            "git init -qb main; git config user.name dev; git config user.email dev@example.com",
        );
        night.ok("git add -A; git commit -qm base");
        night
    }

    fn command(&self, script: &str) -> Command {
        let mut command = Command::new("bash");
        // The braces keep bash from replacing itself with the script's last command.
        command
            .arg("-c")
            .arg(format!("{PRELUDE}{{ :\n{script}\n}}"))
            .current_dir(&self.dir)
            .process_group(0);
        command
            .env_clear()
            .envs(self.env.iter().cloned())
            .stdin(Stdio::null());
        restore_default_signals(&mut command);
        command
    }

    /// Starts a script in the background. What it prints is dropped.
    pub fn spawn(&self, script: &str) -> Job {
        let mut command = self.command(script);
        command.stdout(Stdio::null()).stderr(Stdio::null());
        Job(command.spawn().unwrap())
    }

    /// Runs a script, whose last command alone may fail.
    #[track_caller]
    pub fn sh(&self, script: &str) -> Ran {
        let out = Capture::new_in(self.top.path());
        let err = Capture::new_in(self.top.path());
        let mut command = self.command(script);
        command.stdout(out.writer()).stderr(err.writer());
        let job = Job(command.spawn().unwrap());
        let code = job.wait_for(self.patience);
        let ran = Ran {
            code,
            out: out.text(),
            err: err.text(),
        };
        assert!(code != STOPPED_EARLY, "`{script}` gave {ran:#?}");
        ran
    }

    /// Runs a script whose last command must exit with `code`.
    #[track_caller]
    pub fn exits(&self, code: i32, script: &str) -> Ran {
        let ran = self.sh(script);
        assert_eq!(ran.code, code, "`{script}` gave {ran:#?}");
        ran
    }

    /// The stdout of a script that must exit 0.
    #[track_caller]
    pub fn ok(&self, script: &str) -> String {
        self.exits(0, script).out
    }

    /// The JSON that a script prints, whatever its last command exits with.
    #[track_caller]
    pub fn json(&self, script: &str) -> Value {
        let ran = self.sh(script);
        let Ok(json) = serde_json::from_str(&ran.out) else {
            panic!("no JSON from `{script}`: {ran:#?}");
        };
        json
    }

    /// Runs `before`, then `while runaway-guard FLAGS; do BODY; done` with the turn in `$i`, and
    /// counts the turns.
    #[track_caller]
    pub fn turns(&self, before: &str, flags: &str, body: &str) -> u32 {
        let script = format!(
            "{{ :
               {before}
             }} >&2
             i=0
             while [ $i -lt {TURN_LIMIT} ] && runaway-guard {flags}; do
               i=$((i + 1))
               {body}
             done >&2
             echo $i"
        );
        let ran = self.exits(0, &script);
        eprint!("{}", ran.err);
        ran.out.trim().parse().unwrap()
    }

    #[track_caller]
    pub fn status(&self) -> Value {
        self.json("runaway-guard status --json")
    }

    /// The reason for which the run has stopped, or nothing.
    #[track_caller]
    pub fn reason(&self) -> String {
        self.status()["stop"]["reason"]
            .as_str()
            .unwrap_or_default()
            .into()
    }

    /// How the last episode ended, or nothing.
    #[track_caller]
    pub fn outcome(&self) -> String {
        self.status()["last_episode"]["outcome"]
            .as_str()
            .unwrap_or_default()
            .into()
    }

    /// The tasks' states, such as "open claimed".
    #[track_caller]
    pub fn task_states(&self) -> String {
        self.ok("handoff tasks | cut -f2 | xargs").trim().into()
    }

    #[track_caller]
    pub fn brief(&self) -> Value {
        self.json("morning-brief --format json")
    }

    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        let path = self.dir.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.dir.join(path)).unwrap()
    }

    pub fn has(&self, path: &str) -> bool {
        self.dir.join(path).exists()
    }

    /// What a script has left in `$OUT/name`, or nothing.
    pub fn mark(&self, name: &str) -> String {
        fs::read_to_string(self.out.join(name)).unwrap_or_default()
    }

    /// Waits for a script to write a pid to `$OUT/name`.
    #[track_caller]
    pub fn pid(&self, name: &str) -> Pid {
        until(|| self.mark(name).ends_with('\n'));
        Pid::from_raw(self.mark(name).trim().parse().unwrap())
    }

    /// Whether the process whose pid is in `$OUT/name` is running.
    pub fn alive(&self, name: &str) -> bool {
        let ran = self.sh(&format!("ps -o stat= -p {}", self.pid(name)));
        let state = ran.out.trim();
        let is_zombie = state.starts_with('Z');
        !state.is_empty() && !is_zombie
    }

    /// Signals the process whose pid is in `$OUT/name`.
    pub fn signal(&self, name: &str, signal: Signal) {
        kill(self.pid(name), signal).unwrap();
    }
}

/// `nohup` and a shell's `&` start the tests with some signals ignored. A script would inherit
/// that, and neither bash nor the tools listen for a signal that they find ignored.
#[allow(unsafe_code, reason = "std has no other way to set a child's signals")]
fn restore_default_signals(command: &mut Command) {
    let restore = || {
        for signal in [
            Signal::SIGHUP,
            Signal::SIGINT,
            Signal::SIGQUIT,
            Signal::SIGTERM,
        ] {
            // SAFETY: the default action runs none of our code.
            unsafe { nix::sys::signal::signal(signal, SigHandler::SigDfl) }?;
        }
        Ok(())
    };
    // SAFETY: between fork and exec `restore` makes only async-signal-safe calls, and allocates
    // nothing.
    unsafe { command.pre_exec(restore) };
}

impl Job {
    pub fn signal(&self, signal: Signal) {
        killpg(Pid::from_raw(self.0.id() as i32), signal).unwrap();
    }

    /// Its exit code, or 128 and the signal that killed it.
    #[track_caller]
    pub fn wait(self) -> i32 {
        self.wait_for(PATIENCE)
    }

    #[track_caller]
    fn wait_for(mut self, patience: Duration) -> i32 {
        within(patience, || self.0.try_wait().unwrap().is_some());
        let status = self.0.wait().unwrap();
        match status.signal() {
            Some(signal) => 128 + signal,
            None => status.code().unwrap(),
        }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        if matches!(self.0.try_wait(), Ok(None)) {
            self.signal(Signal::SIGKILL);
            let _ = self.0.wait();
        }
    }
}

/// Waits for `condition` to hold.
#[track_caller]
pub fn until(condition: impl FnMut() -> bool) {
    within(PATIENCE, condition);
}

#[track_caller]
fn within(patience: Duration, mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < patience, "waited in vain");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// The log's form of the time `seconds` ago.
pub fn ago(seconds: i64) -> String {
    (chrono::Utc::now() - chrono::TimeDelta::seconds(seconds))
        .format("%Y-%m-%dT%H:%M:%SZ")
        .to_string()
}

/// The text under one `## heading` of a page.
#[track_caller]
pub fn section<'a>(page: &'a str, heading: &str) -> &'a str {
    let Some((_, rest)) = page.split_once(&format!("## {heading}")) else {
        panic!("no {heading} in {page}");
    };
    rest.split("\n## ").next().unwrap()
}

/// Asserts that `text` has each of `parts`.
#[track_caller]
pub fn shows(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
