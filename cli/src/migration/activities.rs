//! The activities that a command is about, and the rules that translate them.

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use foldhash::{HashMap, HashSet};
use pipeline_migration::{Subject, subjects};
use pipeline_model::{Database, File, Format};
use pipeline_uml::Rules;

use crate::session::Round;

#[derive(Args)]
pub(crate) struct RulesOption {
    /// Which rules translate
    #[arg(long, value_enum, default_value = "all")]
    rules: RuleSet,
}

#[derive(Clone, Copy, ValueEnum)]
enum RuleSet {
    /// One SysML node for each UML node
    Core,
    /// Also what SysML spells directly
    Native,
    /// Also encodings: queues, links, exceptions, operations and loops
    All,
}

impl RulesOption {
    pub(crate) fn get(&self) -> Rules {
        match self.rules {
            RuleSet::Core => Rules::Core,
            RuleSet::Native => Rules::Native,
            RuleSet::All => Rules::All,
        }
    }
}

/// An activity, and the name of its file.
pub(crate) struct Named<'db> {
    pub(crate) subject: Subject,
    pub(crate) name: &'db str,
    pub(crate) file_name: String,
}

pub(crate) fn uml_files(round: &Round<'_>) -> Result<Vec<File>> {
    let is_uml = |file: &File| file.format(round.db) == Format::Uml;
    ensure!(round.project.reported.iter().any(is_uml), "no UML file (.uml, .xmi, .mdxml or .mdzip) is among the paths");
    Ok(round.files().filter(is_uml).collect())
}

/// File names are safe on every system, and differ by more than case.
pub(crate) fn activities<'db>(db: &'db Database, files: &[File], rules: Rules) -> Vec<Named<'db>> {
    let (mut taken, mut numbers) = (HashSet::default(), HashMap::default());
    let name_file = |(subject, name): (Subject, &'db str)| {
        let is_safe = |each: char| each.is_alphanumeric() || "-_$+()".contains(each);
        let mut stem: String =
            name.trim().chars().take(50).map(|each| if is_safe(each) { each } else { '_' }).collect();
        let device = stem.trim_end_matches(|each: char| each.is_ascii_digit()).to_ascii_lowercase();
        if stem.is_empty()
            || stem.starts_with('-')
            || ["con", "prn", "aux", "nul", "com", "lpt"].contains(&device.as_str())
        {
            stem.insert_str(0, "Activity");
        }
        let numbers = numbers.entry(stem.to_lowercase()).or_insert(2_usize..);
        let mut candidates = std::iter::once(stem.clone()).chain(numbers.map(|number| format!("{stem}_{number}")));
        let stem = candidates.find(|stem| taken.insert(stem.to_lowercase())).unwrap_or_default();
        Named { subject, name, file_name: stem + ".sysml" }
    };
    files.iter().flat_map(|&file| subjects(db, file, rules)).map(name_file).collect()
}
