//! `pipeline explain`

use anyhow::{Result, bail};
use clap::Args;
use pipeline_diagnostics::{Code, nearest_spelling};

use crate::exit::Exit;
use crate::render::print;

#[derive(Args)]
pub(crate) struct Arguments {
    /// A code, such as unresolved-name
    code: Option<String>,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Exit> {
    let text = match &arguments.code {
        Some(word) => {
            let code = code_named(word)?;
            format!("# {} ({})\n\n{}", code.word(), code.severity().word(), code.page())
        }
        None => {
            let mut lines: Vec<_> =
                Code::all().map(|code| format!("{:<28} {}\n", code.word(), code.summary())).collect();
            lines.sort();
            lines.concat()
        }
    };
    print(&text)?;
    Ok(Exit::Success)
}

pub(crate) fn code_named(word: &str) -> Result<Code> {
    match (Code::named(word), nearest_spelling(word, Code::all().map(Code::word))) {
        (Some(code), _) => Ok(code),
        (None, Some(nearest)) => bail!("there is no code `{word}`; did you mean `{nearest}`?"),
        (None, None) => bail!("there is no code `{word}`; `pipeline explain` lists them"),
    }
}
