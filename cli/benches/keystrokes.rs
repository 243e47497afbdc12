//! Times the language server while text is typed into the first and the last file of a project, beside a cold `check`.
//!
//! `cargo bench --bench keystrokes -- FOLDER`. The first and last `.sysml` files by name must each end in a package that
//! sees `ScalarValues`, `ISQ` and `SI`.

#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../tests/cli/lsp/client.rs"]
mod client;

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use self::client::Client;

/// What is typed, a character at a time, and the text before and after it.
const SCRIPTS: [(&str, [&str; 3]); 4] = [
    ("a declaration", ["\n", "part def Probe { attribute weight : MassValue; }", "\n"]),
    ("a type", ["\npart def Probe { attribute weight : ", "ISQ::TemperatureValue", "; }\n"]),
    (
        "an expression",
        ["\npart def Probe { attribute gain : Real; attribute twice : Real = 2", " * gain + gain", "; }\n"],
    ),
    ("the name of the package", ["", "Renamed", ""]),
];

fn median(mut times: Vec<Duration>) -> (f64, f64) {
    times.sort();
    (times[times.len() / 2].as_secs_f64() * 1e3, times[times.len() - 1].as_secs_f64() * 1e3)
}

fn main() -> Result<()> {
    let Some(folder) = std::env::args().skip(1).find(|argument| !argument.starts_with("--")) else {
        println!("usage: cargo bench --bench keystrokes -- FOLDER");
        return Ok(());
    };
    let folder = PathBuf::from(folder).canonicalize()?;
    let check = || {
        let start = Instant::now();
        ensure!(Command::new(env!("CARGO_BIN_EXE_pipeline")).arg("check").arg(&folder).output()?.status.success());
        Ok(start.elapsed())
    };
    let (cold, _) = median((0..7).map(|_| check()).collect::<Result<_>>()?);
    println!("cold check {cold:.0} ms; a twentieth is {:.1} ms. Median and slowest keystroke, in ms:", cold / 20.0);

    let names = std::fs::read_dir(&folder)?.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    let mut names: Vec<_> = names.filter(|name| name.ends_with(".sysml")).collect();
    names.sort_by_key(|name| (name.len(), name.clone()));
    let mut client = Client::start(&folder, json!({"capabilities": {}}));
    for path in names.first().into_iter().chain(names.last()) {
        client.open(path);
        client.diagnostics(path);
        for (what, [before, typed, after]) in SCRIPTS {
            let text = client.text(path);
            let start = if before.is_empty() { text.find(" {") } else { text.rfind('}') }.context("no package")?;
            client.replace(path, start..start, &format!("{before}{after}"));
            std::thread::sleep(Duration::from_secs(1));
            let (mut diagnostics, mut completions) = (Vec::new(), Vec::new());
            for (index, character) in typed.char_indices() {
                let (offset, pressed) = (start + before.len() + index, Instant::now());
                client.replace(path, offset..offset, &character.to_string());
                let mut params = client.document(path);
                params["position"] = client.position(path, offset + 1);
                let (id, is_current) =
                    (client.send("textDocument/completion", params), client.current_diagnostics(path));
                while diagnostics.len() + completions.len() < 2 * (index + 1) {
                    let is_waiting = diagnostics.len() == index;
                    let message = client.wait(|_| true);
                    if message["id"] == id {
                        ensure!(message["result"]["items"].is_array(), "{message}");
                        completions.push(pressed.elapsed());
                    } else if is_waiting && is_current(&message) {
                        diagnostics.push(pressed.elapsed());
                    }
                }
                // Every other keystroke interrupts the check of the whole workspace.
                std::thread::sleep(Duration::from_millis(if index % 2 == 0 { 80 } else { 200 }));
            }
            let ((diagnosed, slowest_diagnosed), (completed, slowest_completed)) =
                (median(diagnostics), median(completions));
            println!(
                "{path} {what:24} diagnostics {diagnosed:5.1} {slowest_diagnosed:5.1}   completion {completed:5.1} {slowest_completed:5.1}"
            );
            client.replace(path, start..start + before.len() + typed.len() + after.len(), "");
            client.diagnostics(path);
        }
    }
    Ok(())
}
