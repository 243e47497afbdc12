//! `pipeline.toml`

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use pipeline_diagnostics::{Code, Diagnostic, Severity, codes};
use serde::Deserialize;

use crate::commands::explain::code_named;

pub(crate) const FILE_NAME: &str = "pipeline.toml";

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    /// Folders, relative to the file.
    pub(super) libraries: Vec<PathBuf>,
    /// Patterns as in `.gitignore`.
    pub(super) exclude: Vec<String>,
    levels: BTreeMap<String, Level>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Error,
    Warning,
    Off,
}

impl Config {
    pub(super) fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE_NAME);
        let read = || -> Result<Self> {
            let config: Self = toml::from_str(&encoding_rs::UTF_8.decode(&fs::read(&path)?).0)?;
            for word in config.levels.keys() {
                ensure!(
                    is_adjustable(code_named(word)?),
                    "the level of `{word}` cannot be changed: it means that something was not checked"
                );
            }
            Ok(config)
        };
        read().with_context(|| format!("cannot use {}", path.display()))
    }

    pub(crate) fn apply_levels(&self, mut diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
        diagnostics.retain_mut(|diagnostic| {
            diagnostic.severity = match self.levels.get(diagnostic.code.word()) {
                None => diagnostic.severity,
                Some(Level::Error) => Severity::Error,
                Some(Level::Warning) => Severity::Warning,
                Some(Level::Off) => return false,
            };
            true
        });
        diagnostics
    }
}

fn is_adjustable(code: Code) -> bool {
    ![codes::UNREADABLE_FILE, codes::SYNTAX_ERROR, codes::LIMIT_EXCEEDED, codes::INTERNAL_ERROR].contains(&code)
}
