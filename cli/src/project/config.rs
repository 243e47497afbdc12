//! `pipeline.toml`

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use pipeline_diagnostics::{Code, Diagnostic, Severity, codes};
use serde::Deserialize;

use super::read_text;
use crate::commands::explain::code_named;

pub(crate) const FILE_NAME: &str = "pipeline.toml";

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    /// Folders, relative to the file.
    pub(super) libraries: Vec<PathBuf>,
    /// Patterns as in `.gitignore`.
    exclude: Vec<String>,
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
        let text = read_text(&path)?;
        let read = || -> Result<Self> {
            let config: Self = toml::from_str(&text)?;
            config.exclusions(folder)?;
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

    /// Git lets a pattern that can match nothing pass in silence. Here it is mended if its meaning is plain, or refused.
    pub(super) fn exclusions(&self, root: &Path) -> Result<Gitignore> {
        let mut builder = GitignoreBuilder::new(root);
        builder.allow_unclosed_class(false);
        for pattern in &self.exclude {
            let mut add = || {
                let is_separator = |(at, _): (usize, _)| pattern[at + 1..].starts_with(char::is_alphanumeric);
                ensure!(!pattern.match_indices('\\').any(is_separator), "separate its folders with `/`");
                let (sign, path) = pattern.split_at(usize::from(pattern.starts_with('!')));
                let path = if path.starts_with("./") { &path[1..] } else { path };
                Ok(builder.add_line(None, &format!("{sign}{path}")).map(drop)?)
            };
            add().with_context(|| format!("`{pattern}` in `exclude` is no pattern"))?;
        }
        Ok(builder.build()?)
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
