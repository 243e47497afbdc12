//! The requests that are answered from a view.

use lsp_server::{ErrorCode, ResponseError};
use pipeline_diagnostics::{Diagnostic, TextRange};
use pipeline_editor::{self as editor, Symbol};
use pipeline_model::{Db, File, Format, Scope};
use pipeline_syntax::Language;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::lenses::{Results, lenses};
use super::publishing::{diagnostics, to_protocol};
use super::tokens::{completion_kind, semantic_tokens, symbol_kind};
use super::view::{Locator, View};

pub(super) type Answer = Result<Value, ResponseError>;

pub(super) fn failure(code: ErrorCode, message: impl Into<String>) -> ResponseError {
    ResponseError { code: code as i32, message: message.into(), data: None }
}

/// The member of `params` at a JSON pointer.
pub(super) fn field<T: DeserializeOwned>(params: &Value, pointer: &str) -> Result<T, ResponseError> {
    T::deserialize(params.pointer(pointer).unwrap_or(&Value::Null))
        .map_err(|error| failure(ErrorCode::InvalidParams, format!("`{}`: {error}", &pointer[1..])))
}

struct Asked<'a> {
    view: &'a View,
    file: File,
    params: &'a Value,
    capabilities: &'a Value,
}

pub(super) fn answer(view: &View, results: &Results, capabilities: &Value, method: &str, params: &Value) -> Answer {
    let about_document = |answer: &dyn Fn(&Asked<'_>) -> Answer| {
        let file = view.file(&field::<String>(params, "/textDocument/uri")?);
        file.map_or(Ok(Value::Null), |file| answer(&Asked { view, file, params, capabilities }))
    };
    match method {
        "textDocument/codeAction" => about_document(&quick_fixes),
        "textDocument/codeLens" => about_document(&|asked| Ok(lenses(view, results, asked.file))),
        "textDocument/completion" => about_document(&completion),
        "textDocument/definition" => about_document(&definition),
        "textDocument/documentHighlight" => about_document(&highlights),
        "textDocument/documentSymbol" => about_document(&document_symbols),
        "textDocument/hover" => about_document(&hover),
        "textDocument/prepareRename" => about_document(&prepare_rename),
        "textDocument/references" => about_document(&references),
        "textDocument/rename" => about_document(&rename),
        "textDocument/semanticTokens/full" => about_document(&|asked| Ok(semantic_tokens(view, asked.file))),
        "workspace/symbol" => Ok(workspace_symbols(view, &field::<String>(params, "/query")?)),
        _ => Err(failure(ErrorCode::MethodNotFound, format!("there is no method `{method}`"))),
    }
}

impl Asked<'_> {
    fn offset(&self) -> Result<u32, ResponseError> {
        Ok(self.view.lines(self.file).offset(field(self.params, "/position")?))
    }
}

fn definition(asked @ &Asked { view, file, .. }: &Asked<'_>) -> Answer {
    Ok(editor::definition(&view.db, file, asked.offset()?).map(|span| view.locator().location(span)).into())
}

fn references(asked @ &Asked { view, file, params, .. }: &Asked<'_>) -> Answer {
    let (db, locator, offset) = (&view.db, view.locator(), asked.offset()?);
    // A library is searched only where the question starts, and where it is answered.
    let ends = [file].into_iter().chain(editor::definition(db, file, offset).map(|span| db.file(span.file)));
    let mut files: Vec<_> = ends.filter(|end| end.scope(db) == Scope::Library).collect();
    files.dedup();
    files.extend(db.workspace().files(db));
    let found = editor::occurrences(db, file, offset, &files).into_iter();
    let wanted = found.filter(|each| !each.is_declaration || params["context"]["includeDeclaration"] == true);
    Ok(wanted.map(|each| locator.location(each.span)).collect())
}

fn highlights(asked @ &Asked { view, file, .. }: &Asked<'_>) -> Answer {
    let (found, locator) = (editor::occurrences(&view.db, file, asked.offset()?, &[file]), view.locator());
    Ok(found.iter().map(|each| json!({"range": locator.range(each.span)})).collect())
}

fn hover(asked @ &Asked { view, file, capabilities, .. }: &Asked<'_>) -> Answer {
    let Some(hover) = editor::hover(&view.db, file, asked.offset()?) else { return Ok(Value::Null) };
    let types = if hover.types.is_empty() { String::new() } else { format!(" : {}", hover.types.join(", ")) };
    let prose = [format!("{} {}{types}", hover.kind, hover.qualified_name)].into_iter().chain(hover.documentation);
    let prose = prose.collect::<Vec<_>>().join("\n\n");
    let mut formats = capabilities["textDocument"]["hover"]["contentFormat"].as_array().into_iter().flatten();
    let contents = if formats.any(|format| format == "markdown") {
        let language = match file.format(&view.db) {
            Format::Gamma => "gamma",
            Format::Text(Language::KerML) => "kerml",
            Format::Text(Language::SysML) | Format::Uml => "sysml",
        };
        let fence = "`".repeat(hover.head.matches('`').count() + 3);
        json!({"kind": "markdown", "value": format!("{fence}{language}\n{}\n{fence}\n{}", hover.head, as_text(&prose))})
    } else {
        json!({"kind": "plaintext", "value": format!("{}\n\n{prose}", hover.head)})
    };
    Ok(json!({"contents": contents, "range": view.lines(file).range(hover.range)}))
}

/// Markdown that shows `text` as it is, with no links, images or HTML.
fn as_text(text: &str) -> String {
    let escaped = |character| "\\`*_[]<>#|~&".contains(character).then_some('\\').into_iter().chain([character]);
    text.chars().flat_map(escaped).collect()
}

fn completion(asked @ &Asked { view, file, .. }: &Asked<'_>) -> Answer {
    let (editor::Completions { typed, choices }, lines) =
        (editor::completions(&view.db, file, asked.offset()?), view.lines(file));
    let (range, is_quoted) = (lines.range(typed), file.text(&view.db)[typed.bytes()].starts_with('\''));
    let item = |(place, choice): (usize, editor::Choice)| {
        let mut item = json!({
            "label": choice.written,
            "kind": completion_kind(choice.class),
            "detail": choice.detail,
            "sortText": format!("{place:04}"),
            "filterText": if is_quoted { format!("'{}'", choice.name) } else { choice.name },
            "textEdit": {"range": range, "newText": choice.written},
        });
        if let Some((at, import)) = choice.import {
            item["labelDetails"] = json!({"description": import.trim()});
            item["additionalTextEdits"] = json!([{"range": lines.range(TextRange::empty(at)), "newText": import}]);
        }
        item
    };
    Ok(json!({"isIncomplete": true, "items": Value::from_iter(choices.into_iter().enumerate().map(item))}))
}

fn prepare_rename(asked @ &Asked { view, file, .. }: &Asked<'_>) -> Answer {
    let range =
        editor::renamable(&view.db, file, asked.offset()?).map_err(|why| failure(ErrorCode::RequestFailed, why))?;
    Ok(json!({"range": view.lines(file).range(range), "placeholder": file.text(&view.db)[range.bytes()]}))
}

fn rename(asked @ &Asked { view, file, params, .. }: &Asked<'_>) -> Answer {
    let renaming = editor::rename(&view.db, file, asked.offset()?, &field::<String>(params, "/newName")?);
    let (renaming, locator) = (renaming.map_err(|why| failure(ErrorCode::RequestFailed, why))?, view.locator());
    let changes = renaming.0.into_iter().map(|(file, (text, ranges))| {
        let edits =
            ranges.into_iter().map(|range| json!({"range": locator.range(range.in_file(file)), "newText": text}));
        (view.uri(view.db.file(file)), edits.collect())
    });
    Ok(json!({"changes": changes.collect::<Map<_, _>>()}))
}

fn quick_fixes(&Asked { view, file, params, .. }: &Asked<'_>) -> Answer {
    let (wanted, locator) = (view.lines(file).bytes(field(params, "/range")?), view.locator());
    let kinds: Option<Vec<String>> = field(params, "/context/only")?;
    if kinds.is_some_and(|kinds| !kinds.iter().any(|kind| kind == "quickfix")) || !view.listing.reported.contains(&file)
    {
        return Ok(json!([]));
    }
    let action = |diagnostic: &Diagnostic| {
        let (fix, range) = (diagnostic.fix.as_ref()?, diagnostic.span().range);
        let edit = json!([{"range": locator.range(fix.span), "newText": fix.replacement}]);
        (range.start <= wanted.end && wanted.start <= range.end).then(|| {
            json!({
                "title": diagnostic.help,
                "kind": "quickfix",
                "isPreferred": true,
                "diagnostics": [to_protocol(&locator, diagnostic)],
                "edit": {"changes": {view.uri(view.db.file(fix.span.file)): edit}},
            })
        })
    };
    Ok(diagnostics(view, file).iter().filter_map(action).collect())
}

fn document_symbols(&Asked { view, file, capabilities, .. }: &Asked<'_>) -> Answer {
    let (symbols, locator) = (editor::outline(&view.db, file), view.locator());
    if capabilities["textDocument"]["documentSymbol"]["hierarchicalDocumentSymbolSupport"] != true {
        return Ok(symbols
            .iter()
            .map(|symbol| listed(&locator, symbol, symbol.owner.map(|owner| &symbols[owner])))
            .collect());
    }
    // An owner comes before its members. The last list is that of the roots.
    let mut members = vec![Vec::new(); symbols.len() + 1];
    for (place, symbol) in symbols.iter().enumerate().rev() {
        let mut nested = json!({
            "name": symbol.name,
            "detail": symbol.kind,
            "kind": symbol_kind(symbol.class),
            "range": locator.range(symbol.extent.in_file(symbol.focus.file)),
            "selectionRange": locator.range(symbol.focus),
        });
        nested["children"] = members[place].drain(..).rev().collect();
        members[symbol.owner.unwrap_or(symbols.len())].push(nested);
    }
    Ok(members[symbols.len()].drain(..).rev().collect())
}

fn workspace_symbols(view: &View, query: &str) -> Value {
    let (found, locator) = (editor::symbols_like(&view.db, view.db.workspace().files(&view.db), query), view.locator());
    found.into_iter().map(|(symbol, owner)| listed(&locator, symbol, owner)).collect()
}

fn listed(locator: &Locator<'_>, symbol: &Symbol, owner: Option<&Symbol>) -> Value {
    json!({
        "name": symbol.name,
        "kind": symbol_kind(symbol.class),
        "location": locator.location(symbol.focus),
        "containerName": owner.map_or("", |owner| &owner.name),
    })
}
