//! The inputs of a run, as SysML expressions.

use pipeline_syntax::string_literal;
use pipeline_uml::{Class, Feature, Outline, Port, Primitive, Sort};

use crate::record::Entry;
use crate::values::{Datum, Features};

/// For each input parameter, its name as the text spells it and its value: the record's, or else the default that the
/// reference implementation gives. One with a default of its own is left to that.
pub fn inputs(entry: &Entry, outline: &Outline) -> Result<Vec<(String, String)>, String> {
    let parameters = || outline.parameters.iter().filter(|port| port.is_input).map(|port| &port.feature);
    if let Some(name) = entry.inputs.outputs.keys().find(|name| parameters().all(|parameter| parameter.name != **name))
    {
        return Err(format!("the record gives `{name}`, which is not an input of the activity"));
    }
    let mut writer = Writer { entry, outline, used: Vec::new() };
    let input = |parameter: &Feature| {
        let value = match entry.inputs.outputs.get(&parameter.name) {
            Some(values) => writer.values(values, parameter.sort)?,
            None => default(outline, parameter.sort, &mut Vec::new()).unwrap_or_else(|| "()".into()),
        };
        Ok((parameter.spelled.clone(), value))
    };
    let is_set = |port: &&Port| !port.has_default || entry.inputs.outputs.contains_key(&port.feature.name);
    outline.parameters.iter().filter(|port| port.is_input).filter(is_set).map(|port| &port.feature).map(input).collect()
}

/// An object has one default value in each attribute, unless that would never end.
fn default(outline: &Outline, sort: Sort, within: &mut Vec<usize>) -> Option<String> {
    let index = match sort {
        Sort::Untyped | Sort::Primitive(Primitive::String) => return Some("\"\"".into()),
        Sort::Primitive(Primitive::Boolean) => return Some("false".into()),
        Sort::Primitive(Primitive::Real) => return Some("0.0".into()),
        Sort::Primitive(Primitive::Integer | Primitive::UnlimitedNatural) => return Some("0".into()),
        Sort::Class(index) => index,
    };
    let class = &outline.classes[index];
    if let Some([.., first]) = class.literals.first() {
        return Some(format!("{}::{first}", class.spelled));
    }
    if within.contains(&index) || class.is_performance {
        return None;
    }
    within.push(index);
    let features = class
        .features
        .iter()
        .filter_map(|each| Some(format!("{} = {}", each.spelled, default(outline, each.sort, within)?)));
    let text = format!("new {}({})", class.spelled, features.collect::<Vec<_>>().join(", "));
    within.pop();
    Some(text)
}

struct Writer<'a> {
    entry: &'a Entry,
    outline: &'a Outline,
    used: Vec<usize>,
}

impl Writer<'_> {
    fn values(&mut self, values: &[Datum], sort: Sort) -> Result<String, String> {
        let written = values.iter().map(|value| self.value(value, sort)).collect::<Result<Vec<_>, _>>()?;
        Ok(format!("({})", written.join(", ")))
    }

    fn value(&mut self, value: &Datum, sort: Sort) -> Result<String, String> {
        let enumeration = if let Sort::Class(index) = sort { Some(&self.outline.classes[index]) } else { None };
        Ok(match (value, enumeration.filter(|class| !class.literals.is_empty())) {
            (Datum::String(name) | Datum::Name(name), Some(class)) => {
                match class.literals.iter().find(|[known, ..]| known == name) {
                    Some([.., spelled]) => format!("{}::{spelled}", class.spelled),
                    None => return Err(format!("`{}` has no literal `{name}`", class.name)),
                }
            }
            (Datum::String(text) | Datum::Name(text), _)
                if text == "*" && sort == Sort::Primitive(Primitive::UnlimitedNatural) =>
            {
                "*".into()
            }
            (Datum::String(text) | Datum::Name(text), _) => string_literal(text),
            (Datum::Boolean(truth), _) => truth.to_string(),
            (Datum::Integer(number), _) => number.to_string(),
            (Datum::Real(number), _) => format!("{number:?}"),
            (Datum::Value(ty, features), _) => self.instance(ty, features)?,
            (Datum::Object(index), _) if self.used.contains(index) => {
                return Err("the inputs mention one object twice".into());
            }
            (Datum::Object(index), _) => {
                self.used.push(*index);
                let object = &self.entry.inputs.objects[*index];
                self.instance(object.ty.as_deref().unwrap_or_default(), &object.features.clone().unwrap_or_default())?
            }
        })
    }

    fn instance(&mut self, ty: &str, features: &Features) -> Result<String, String> {
        let class: &Class = self
            .outline
            .classes
            .iter()
            .find(|class| class.name == ty)
            .ok_or_else(|| format!("the activity uses no class `{ty}`"))?;
        let argument = |(name, values): (&String, &Vec<Datum>)| {
            let feature = class
                .features
                .iter()
                .find(|each| each.name == *name)
                .ok_or_else(|| format!("`{ty}` has no attribute `{name}`"))?;
            Ok(format!("{} = {}", feature.spelled, self.values(values, feature.sort)?))
        };
        Ok(format!(
            "new {}({})",
            class.spelled,
            features.iter().map(argument).collect::<Result<Vec<_>, String>>()?.join(", ")
        ))
    }
}
