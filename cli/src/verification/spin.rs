//! Runs Spin and the verifier that it generates, in a temporary folder.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use pipeline_diagnostics::Span;
use pipeline_promela::{Event, Model, Searched, Trail};
use pipeline_steps::System;
use pipeline_verification::{Bounds, Decision};

const POLL: Duration = Duration::from_millis(5);
const BREADTH_MEBIBYTES: usize = 512;
/// Pan sets aside its stack at the start, so a deeper one is tried only when it is needed.
const DEPTHS: [usize; 4] = [1 << 21, 1 << 24, 1 << 26, 1 << 28];
const OUT_OF_MEMORY: &str = "Spin ran out of memory; raise `--max-memory`";
const TOO_DEEP: &str = "a run is too long for Spin's stack";

/// Fails if Spin cannot be run.
pub(super) fn decide(
    system: &System,
    places: &[Span],
    bounds: Bounds,
    is_cancelled: &AtomicBool,
) -> Result<Vec<Decision>> {
    let folder = tempfile::tempdir().context("cannot make a folder for Spin")?;
    let spin = Spin { folder: folder.path(), bounds, is_cancelled };
    pipeline_promela::decide(system, places, bounds.max_states, |model| spin.search(model, places.len()))
}

struct Spin<'a> {
    folder: &'a Path,
    bounds: Bounds,
    is_cancelled: &'a AtomicBool,
}

impl Spin<'_> {
    /// Breadth first gives short witnesses, and finds them in an endless space. But pan then stores every statement's
    /// state, so a larger search is made again depth first.
    fn search(&self, model: &Model, goals: usize) -> Result<Searched> {
        fs::write(self.folder.join("model.pml"), &model.text)?;
        let memory = self.bounds.max_memory.map_or(usize::MAX, |bytes| (bytes >> 20).max(1));
        let mut searched = Searched { states: 0, trails: Vec::new(), cut_short: None };
        let is_open = |searched: &Searched, goal| {
            searched.trails.iter().flat_map(|trail| &trail.events).all(|(event, _)| *event != Event::Reached(goal))
        };
        let wants_more = |searched: &Searched, reason| {
            searched.cut_short == Some(reason) && (0..goals).any(|goal| is_open(searched, goal))
        };
        // Without these options, Spin drops variables that are only printed, and merges statements across our jumps.
        self.build(Command::new("spin").args(["-o1", "-o2", "-o3", "-a", "model.pml"]))?;
        self.compile(model, memory.min(BREADTH_MEBIBYTES), &["-DBFS", "-DSTATES=(nstates-nlinks)"])?;
        self.pan(&["-w20", "-m2000000000"], &mut searched)?;
        if wants_more(&searched, OUT_OF_MEMORY) {
            self.compile(model, memory, &["-DSTATES=nstates"])?;
            for depth in DEPTHS {
                self.pan(&["-w22", &format!("-m{depth}")], &mut searched)?;
                if !wants_more(&searched, TOO_DEEP) {
                    break;
                }
            }
        }
        Ok(searched)
    }

    fn compile(&self, model: &Model, mebibytes: usize, options: &[&str]) -> Result<()> {
        let mut command = Command::new("cc");
        command.args(["-w", "-DSAFETY", "-DNOREDUCE", "-o", "pan", "pan.c"]).args(options);
        // The first search is short, and optimising would take longer.
        command.arg(if options.contains(&"-DBFS") { "-O0" } else { "-O1" });
        self.build(command.args([format!("-DVECTORSZ={}", model.vector_size), format!("-DMEMLIM={mebibytes}.0")]))
    }

    fn build(&self, command: &mut Command) -> Result<()> {
        let (status, output) = self.run(command, true)?;
        let program = command.get_program().display();
        ensure!(status.success() || self.interruption().is_some(), "`{program}` failed: {}", output.trim());
        Ok(())
    }

    /// Searches, and adds what was found.
    fn pan(&self, options: &[&str], searched: &mut Searched) -> Result<()> {
        searched.cut_short = self.interruption();
        if searched.cut_short.is_some() {
            return Ok(());
        }
        // Breadth first, pan writes a trail by recursion, with a call for each statement on it.
        let pan = || {
            let mut shell = Command::new("sh");
            shell.args(["-c", r#"ulimit -s "$(ulimit -Hs)" 2>/dev/null; exec ./pan "$@""#, "pan"]);
            shell
        };
        let (status, output) = self.run(pan().args(["-E", "-n", "-c0", "-e"]).args(options), true)?;
        let count = |what| output.lines().find_map(|line| line.split_once(what)?.0.trim().parse::<f64>().ok());
        let stored = count(" nominal states").or_else(|| count(" states, stored"));
        // One state lies before initialization.
        searched.states = stored.map_or(0, |stored| stored as usize).saturating_sub(1);
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| output.contains(phrase));
        let has_ended = status.success() && stored.is_some() && !says(&["Search not completed", "Interrupted"]);
        searched.cut_short = match self.interruption() {
            _ if says(&["-DMEMLIM bound", "out of memory"]) => Some(OUT_OF_MEMORY),
            _ if says(&[pipeline_promela::CUT]) => Some("Spin stopped at its bound of states; raise `--max-states`"),
            _ if says(&["depth too small"]) => Some(TOO_DEEP),
            _ if has_ended && !says(&["too small"]) => None,
            Some(reason) => Some(reason),
            None => bail!("Spin's search failed ({status}): {}", output.lines().next_back().unwrap_or_default()),
        };
        let mut trails = Vec::new();
        while let name = format!("model.pml{}.trail", trails.len() + 1)
            && self.folder.join(&name).exists()
        {
            trails.push(Trail::read(&self.run(pan().args(["-A", "-S", "-r", &name]), false)?.1));
            fs::remove_file(self.folder.join(name))?;
        }
        // An assertion that failed unheard would turn into a proof.
        let errors = output.split_once("errors: ").and_then(|(_, rest)| rest.split_whitespace().next()?.parse().ok());
        let heard: BTreeSet<_> = trails.iter().flat_map(|trail| &trail.events).map(|(event, _)| event).collect();
        let is_whole = errors == Some(trails.len()) && heard.len() >= trails.len();
        ensure!(is_whole || searched.cut_short.is_some(), "cannot read Spin's trails");
        searched.trails.extend(trails);
        Ok(())
    }

    fn interruption(&self) -> Option<&'static str> {
        if self.is_cancelled.load(Relaxed) || self.bounds.is_interrupted() {
            return Some("the search was interrupted");
        }
        let is_late = self.bounds.deadline.is_some_and(|deadline| Instant::now() > deadline);
        is_late.then_some("Spin ran out of time; raise `--timeout`")
    }

    /// The command's status and all that it printed.
    fn run(&self, command: &mut Command, is_interruptible: bool) -> Result<(ExitStatus, String)> {
        let (path, program) = (self.folder.join("output"), command.get_program().display().to_string());
        let output = File::create(&path)?;
        command.current_dir(self.folder).stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
        let mut child = match command.spawn() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                bail!("`--engine spin` needs `{program}` on the PATH: install Spin and a C compiler")
            }
            child => child.with_context(|| format!("cannot run `{program}`"))?,
        };
        while is_interruptible && child.try_wait()?.is_none() {
            if self.interruption().is_some() {
                child.kill()?;
            }
            std::thread::sleep(POLL);
        }
        Ok((child.wait()?, String::from_utf8_lossy(&fs::read(path)?).into_owned()))
    }
}
