//! The record of what each activity computes. All but an activity's name may be left out, and a primitive value may be
//! written bare. An unknown key is an error: a misspelt one would leave its expectation unchecked.

use std::collections::BTreeMap;

use pipeline_uml::Id;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::pins::{Pin, pins};
use crate::repeated_keys::from_json;
use crate::values::{Datum, Features, Object, Results};

#[derive(Debug)]
pub struct Record {
    pub provenance: Value,
    pub pins: Vec<Pin>,
    pub entries: Vec<Entry>,
}

#[derive(Debug, Default)]
pub struct Entry {
    pub model: Option<String>,
    pub id: Option<String>,
    pub name: String,
    /// If not, it runs only within other activities.
    pub is_executed: bool,
    /// Its outputs hold the inputs that do not take their defaults.
    pub(crate) inputs: Results,
    pub(crate) expected: Results,
    /// In order.
    pub(crate) fired: Vec<Firing>,
    pub(crate) refired: Vec<Firing>,
}

#[derive(Debug, Default, Deserialize, PartialEq, Eq)]
enum EventKind {
    Execute,
    #[default]
    Fire,
    Output,
    Complete,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Firing {
    #[serde(default)]
    kind: EventKind,
    #[serde(default)]
    pub activity: String,
    #[serde(default)]
    pub action: String,
    pub id: Option<String>,
    #[serde(default)]
    pub fires: usize,
    #[serde(rename = "activityId")]
    _activity_id: Option<IgnoredAny>,
    #[serde(rename = "parameter")]
    _parameter: Option<IgnoredAny>,
    #[serde(rename = "value")]
    _value: Option<IgnoredAny>,
}

/// How a record names an action: by its `xmi:id`, or else by the names of its activity and itself.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ActionKey<'a> {
    Id(&'a str),
    Names(&'a str, &'a str),
}

impl<'a> ActionKey<'a> {
    pub(crate) fn both(id: &'a Id, activity: &'a str, action: &'a str) -> [Self; 2] {
        [Self::Id(id.local()), Self::Names(activity, action)]
    }
}

impl Firing {
    pub(crate) fn key(&self) -> ActionKey<'_> {
        self.id.as_deref().map_or(ActionKey::Names(&self.activity, &self.action), ActionKey::Id)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    #[serde(rename = "meaning")]
    _meaning: Option<IgnoredAny>,
    #[serde(default)]
    provenance: Value,
    activities: Vec<WrittenEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenEntry {
    model: Option<String>,
    id: Option<String>,
    name: String,
    executed: Option<bool>,
    skipped: Option<String>,
    #[serde(default)]
    inputs: Value,
    #[serde(default)]
    outputs: Value,
    extent: Option<Value>,
    stdout: Option<String>,
    events: Option<Vec<Firing>>,
    refired: Option<Vec<Firing>>,
    #[serde(rename = "parameters")]
    _parameters: Option<IgnoredAny>,
}

impl Record {
    pub fn parse(text: &str) -> Result<Self, String> {
        let written: Written = from_json(text)?;
        let entry = |written: WrittenEntry| {
            let name = written.name.clone();
            Entry::new(written).map_err(|problem| format!("in the entry for `{name}`: {problem}"))
        };
        Ok(Self {
            pins: pins(&written.provenance)?,
            provenance: written.provenance,
            entries: written.activities.into_iter().map(entry).collect::<Result<_, _>>()?,
        })
    }
}

impl Entry {
    fn new(written: WrittenEntry) -> Result<Self, String> {
        let (mut given, mut found) = (Reader::default(), Reader::default());
        let inputs = given.named(&written.inputs, "parameter")?;
        let outputs = found.named(&written.outputs, "parameter")?;
        let extent = written.extent.map(|extent| found.values(&extent)).transpose()?;
        let is_executed = written.executed.unwrap_or(written.skipped.is_none());
        let expects = !outputs.is_empty()
            || extent.as_ref().is_some_and(|extent| !extent.is_empty())
            || written.stdout.as_ref().is_some_and(|text| !text.is_empty());
        if expects && !is_executed {
            return Err("it has results, but is not executed, so nothing would compare them".into());
        }
        Ok(Self {
            model: written.model,
            id: written.id,
            name: written.name,
            is_executed,
            inputs: Results { outputs: inputs, objects: given.objects, ..Results::default() },
            expected: Results { outputs, objects: found.objects, extent, stdout: written.stdout },
            fired: written.events.into_iter().flatten().filter(|event| event.kind == EventKind::Fire).collect(),
            refired: written.refired.unwrap_or_default(),
        })
    }
}

fn only_keys(written: &Value, known: &[&str]) -> Result<(), String> {
    match written.as_object().and_then(|map| map.keys().find(|key| !known.contains(&key.as_str()))) {
        Some(key) => Err(format!("unknown field `{key}`, expected one of `{}`", known.join("`, `"))),
        None => Ok(()),
    }
}

fn differ<T: PartialEq>(first: &Option<T>, second: &Option<T>) -> bool {
    first.is_some() && second.is_some() && first != second
}

#[derive(Default)]
struct Reader {
    objects: Vec<Object>,
    ids: BTreeMap<String, usize>,
}

impl Reader {
    /// `{"x": 1}`, or `[{KEY: "x", "values": [1]}]`.
    fn named(&mut self, written: &Value, key: &str) -> Result<Features, String> {
        let mut pair = |name: Option<&str>, values: Option<&Value>| match name.zip(values) {
            Some((name, values)) => Ok((name.to_owned(), self.values(values)?)),
            None => Err(format!("each of a list of {key}s needs `{key}` and `values`")),
        };
        match written {
            Value::Null => Ok(Features::new()),
            Value::Object(map) => map.iter().map(|(name, values)| pair(Some(name), Some(values))).collect(),
            Value::Array(list) => list.iter().try_fold(Features::new(), |mut all, each| {
                only_keys(each, &[key, "values"])?;
                let (name, values) = pair(each[key].as_str(), each.get("values"))?;
                match all.insert(name.clone(), values) {
                    Some(_) => Err(format!("the {key} `{name}` is listed twice")),
                    None => Ok(all),
                }
            }),
            other => Err(format!("`{other}` gives no {key} a name")),
        }
    }

    fn values(&mut self, written: &Value) -> Result<Vec<Datum>, String> {
        match written {
            Value::Null => Ok(Vec::new()),
            Value::Array(list) => list.iter().map(|each| self.value(each)).collect(),
            single => Ok(vec![self.value(single)?]),
        }
    }

    fn value(&mut self, written: &Value) -> Result<Datum, String> {
        let wrong = || format!("`{written}` is not a value");
        let bare = if written.is_object() { written.get("value").or(written.get("literal")) } else { Some(written) };
        let Some(bare) = bare else {
            return match written.get("referent") {
                Some(referent) => only_keys(written, &["kind", "referent"]).and_then(|()| self.value(referent)),
                None => self.structured(written)?.ok_or_else(wrong),
            };
        };
        only_keys(written, &["kind", "value", "literal", "type"])?;
        let text = bare.as_str().map_or_else(|| bare.to_string(), str::to_owned);
        match (written["kind"].as_str(), bare) {
            (_, Value::Null | Value::Array(_) | Value::Object(_)) => None,
            (Some("String"), _) | (None, Value::String(_)) => Some(Datum::String(text)),
            (Some("Boolean"), _) | (None, Value::Bool(_)) => text.parse().ok().map(Datum::Boolean),
            (Some("Real"), _) => text.parse().ok().map(Datum::Real),
            (Some("UnlimitedNatural"), _) if text == "*" => Some(Datum::Name(text)),
            (Some("Integer" | "UnlimitedNatural"), _) => text.parse().ok().map(Datum::Integer),
            (None, _) => text.parse().ok().map(Datum::Integer).or_else(|| text.parse().ok().map(Datum::Real)),
            (Some(_), _) => Some(Datum::Name(text)),
        }
        .ok_or_else(wrong)
    }

    fn structured(&mut self, written: &Value) -> Result<Option<Datum>, String> {
        only_keys(written, &["kind", "id", "type", "types", "features"])?;
        let types = written["types"]
            .as_array()
            .map(|types| types.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" & "));
        let ty = types.or(written["type"].as_str().map(str::to_owned));
        let mut features = written.get("features").map(|features| self.named(features, "feature")).transpose()?;
        features.iter_mut().for_each(|features| features.retain(|_, values| !values.is_empty()));
        let id = written["id"].as_str();
        if id.is_none() && !matches!(written["kind"].as_str(), Some("Object" | "Link")) {
            return Ok(ty.map(|ty| Datum::Value(ty, features.unwrap_or_default())));
        }
        let fresh = self.objects.len();
        let index = id.map_or(fresh, |id| *self.ids.entry(id.to_owned()).or_insert(fresh));
        self.objects.resize_with(fresh.max(index + 1), Object::default);
        let object = &mut self.objects[index];
        let ty = ty.filter(|ty| !ty.is_empty());
        if differ(&object.ty, &ty) || differ(&object.features, &features) {
            return Err(format!("the object `{}` is described twice, in different ways", id.unwrap_or_default()));
        }
        (object.ty, object.features) = (object.ty.take().or(ty), object.features.take().or(features));
        Ok(Some(Datum::Object(index)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bare_values_read_as_spelt_out_ones_do() {
        let short = r#"{"activities": [{"name": "A", "outputs": {"n": [1, 2], "r": 0.5, "s": "x", "none": null}}]}"#;
        let long = r#"{"activities": [{"name": "A", "outputs": [
            {"parameter": "n", "values": [{"kind": "Integer", "value": 1}, {"kind": "UnlimitedNatural", "value": "2"}]},
            {"parameter": "r", "values": [{"kind": "Real", "value": "0.5"}]},
            {"parameter": "s", "values": [{"kind": "String", "value": "x"}]}, {"parameter": "none", "values": []}]}]}"#;
        assert_eq!(Record::parse(short).unwrap().entries[0].expected, Record::parse(long).unwrap().entries[0].expected);
    }

    #[test]
    fn nothing_that_a_record_says_is_passed_over() {
        for (members, problem) in [
            (r#""stdOut": "hi""#, "`stdOut`"),
            (r#""input": {"x": 5}"#, "`input`"),
            (r#""events": [{"kind": "fire"}]"#, "`fire`"),
            (r#""events": [{"acton": "a"}]"#, "`acton`"),
            (r#""outputs": {"b": {"id": "b", "type": "Book", "feature": {}}}"#, "`feature`"),
            (r#""outputs": {"n": {"knd": "Real", "value": 1}}"#, "`knd`"),
            (r#""outputs": [{"parameter": "n", "values": 1}, {"parameter": "n", "values": 2}]"#, "twice"),
            (r#""outputs": {"n": 1, "n": 2}"#, "the key `n` is repeated at line 1"),
            (r#""outputs": {"b": {"id": "b", "type": "B", "features": {"x": 1, "x": 2}}}"#, "the key `x` is repeated"),
            (
                r#""outputs": {"b": [{"id": "b", "features": {"x": 1}}, {"id": "b", "features": {"x": 2}}]}"#,
                "described twice",
            ),
            (r#""executed": false, "outputs": {"n": 1}"#, "not executed"),
        ] {
            let error = Record::parse(&format!(r#"{{"activities": [{{"name": "A", {members}}}]}}"#)).unwrap_err();
            assert!(error.contains(problem), "{error}");
        }
        for text in [
            r#""provenence": {}"#,
            r#""provenance": {"models": [{"file": "a.uml", "sha": "0"}]}"#,
            r#""provenance": {"modles": [{"file": "a.uml", "sha": "0"}]}"#,
            r#""provenance": {"sources": [{"file": "a.uml", "digest": "0"}]}"#,
            r#""provenance": {"model": {"file": "a.uml", "digest": "0"}}"#,
            r#""provenance": {"file": "a.uml", "digest": "0"}"#,
        ] {
            assert!(Record::parse(&format!(r#"{{"activities": [], {text}}}"#)).is_err(), "{text}");
        }
    }

    #[test]
    fn a_provenance_may_hold_notes_beside_its_pins() {
        let text = r#"{"activities": [], "provenance": {"model": "Lift", "tool": {"file": "a.jar", "digest": "1"},
            "models": [{"file": "uml/a.uml", "digest": "0"}]}}"#;
        assert_eq!(Record::parse(text).unwrap().pins, [Pin { file: "a.uml".into(), digest: "0".into() }]);
    }

    #[test]
    fn a_value_of_the_wrong_kind_names_its_entry() {
        let text = r#"{"activities": [{"name": "A", "outputs": {"n": {"kind": "Integer", "value": "x"}}}]}"#;
        assert!(Record::parse(text).unwrap_err().starts_with("in the entry for `A`"));
    }
}
