//! Input just past a limit of `docs/limits.md` is refused, by a message that gives the limit.

use std::fs::File;
use std::io::{Cursor, Write};

use crate::folder::Folder;

#[track_caller]
fn assert_refused(folder: &Folder, command: &str, status: i32, message: &str) {
    let output = folder.run(&command.split(' ').chain(["--format", "short"]).collect::<Vec<_>>());
    let printed = output.stdout + &output.stderr;
    assert!(output.status == status && printed.contains(message), "{command}: {}: {printed}", output.status);
}

#[test]
fn no_reader_takes_a_file_that_is_too_large() {
    for (file, command) in [
        ("big.sysml", "check"),
        ("big.gamma", "verify"),
        ("big.uml", "emit"),
        ("pipeline.toml", "check"),
        ("m.expected.json", "test"),
        ("w.oxsts", "replay w.oxsts"),
        ("schedule", "run --schedule replay:schedule"),
    ] {
        let folder = Folder::with(&[("m.sysml", "action def A { first start; then done; }")]);
        File::create(folder.path(file)).unwrap().set_len((256 << 20) + 1).unwrap();
        assert_refused(&folder, command, 2, "256 MiB");
    }
}

#[test]
fn the_entries_of_an_archive_count_together() {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for name in ["model", "shared_model"] {
        let name = format!("com.nomagic.magicdraw.uml_model.{name}");
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(b"<a/>").unwrap();
    }
    let mut bytes = archive.finish().unwrap().into_inner();
    // The directory gives each entry's unpacked size 24 bytes after its signature.
    for start in 0..bytes.len() {
        if bytes[start..].starts_with(b"PK\x01\x02") {
            bytes[start + 24..start + 28].copy_from_slice(&(513_u32 << 20).to_le_bytes());
        }
    }
    let folder = Folder::with(&[]);
    folder.write("m.mdzip", bytes);
    assert_refused(&folder, "check", 2, "1 GiB");
}

#[test]
fn a_model_past_a_limit_is_refused() {
    let action = |body: &str| format!("action def A {{ {body} }}");
    let machine = "part def P0 { exhibit state M { entry; then A; state A; } }";
    let nested: String = (0..1001).map(|level| format!("part def P{} {{ part a : P{level}; }}", level + 1)).collect();
    for (text, command, status, message) in [
        ("part p {".repeat(257) + &"}".repeat(257), "check", 1, "256 deep"),
        (format!("attribute a = 1{};", "+1".repeat(5001)), "check", 1, "5000 operators"),
        (format!("{machine} part def R {{ part row : P0[500001]; }}"), "run --entry R", 1, "500000"),
        (format!("{machine}{nested}"), "run --entry P1001", 1, "1000 deep"),
        (action("first start; then action b[10001];"), "run", 1, "10000 times"),
        (action("attribute a : ScalarValues::Integer[*] = 1..16777217;"), "run", 3, "16777216"),
        (action("attribute a = 2 ** 1048577;"), "run", 3, "1048576 bits"),
    ] {
        assert_refused(&Folder::with(&[("m.sysml", &text)]), command, status, message);
    }
}
