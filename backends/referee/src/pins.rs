//! The digests by which a record's provenance pins its models. The rest of a provenance is free, so a slip there would
//! leave a model unchecked without a word.

use pipeline_diagnostics::nearest_spelling;
use serde_json::Value;

#[derive(Debug, PartialEq, Eq)]
pub struct Pin {
    /// Without its folder.
    pub file: String,
    /// SHA-256, in hexadecimal.
    pub digest: String,
}

pub(crate) fn pins(provenance: &Value) -> Result<Vec<Pin>, String> {
    let mut lists = provenance.as_object().into_iter().flatten().filter(|(key, _)| *key != "models");
    let is_meant = |(key, value): &(&String, &Value)| {
        let pins_model = |each: &Value| pin(each).is_some_and(|pin| is_model(&pin.file));
        match value.as_array() {
            Some(list) => {
                list.iter().any(pins_model)
                    || list.iter().any(Value::is_object) && nearest_spelling(key, ["models"]).is_some()
            }
            None => pins_model(value),
        }
    };
    if let Some((key, _)) = lists.find(is_meant) {
        return Err(format!("digests are checked only in the list `models` of its provenance, and not in `{key}`"));
    }
    if pin(provenance).is_some_and(|pin| is_model(&pin.file)) {
        return Err("digests are checked only in the list `models` of its provenance".into());
    }
    let Some(models) = provenance.get("models") else { return Ok(Vec::new()) };
    let pins = models.as_array().and_then(|all| all.iter().map(pin).collect());
    pins.ok_or_else(|| "the `models` of its provenance must be a list, with a `file` and a `digest` for each".into())
}

fn pin(written: &Value) -> Option<Pin> {
    let file = written["file"].as_str()?.rsplit(['/', '\\']).next()?;
    Some(Pin { file: file.to_owned(), digest: written["digest"].as_str()?.to_owned() })
}

fn is_model(file: &str) -> bool {
    [".uml", ".xmi", ".mdxml", ".mdzip"].iter().any(|ending| file.to_ascii_lowercase().ends_with(ending))
}
