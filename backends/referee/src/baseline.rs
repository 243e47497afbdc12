//! The buckets as they were last agreed on.

use std::collections::{BTreeMap, VecDeque};

use pipeline_uml::Rules;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::repeated_keys::from_json;
use crate::row::{Bucket, Row, counts};

const FORMAT: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct Baseline {
    format: u32,
    /// The record's own.
    provenance: Value,
    rules: String,
    counts: BTreeMap<Bucket, usize>,
    rows: Vec<Row>,
}

impl Baseline {
    pub fn new(provenance: &Value, rules: Rules, rows: &[Row]) -> Self {
        Self {
            format: FORMAT,
            provenance: provenance.clone(),
            rules: rules.word().to_owned(),
            counts: counts(rows),
            rows: rows.to_vec(),
        }
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        let value: Value = from_json(text)?;
        match value["format"].as_u64() {
            None => Err("it was not written by `pipeline referee --update`".into()),
            Some(format) if format > u64::from(FORMAT) => {
                Err(format!("its format, {format}, needs a later version of pipeline"))
            }
            Some(_) => serde_json::from_value(value).map_err(|error| error.to_string()),
        }
    }

    pub fn text(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }

    /// Why the two answer different questions, if they do.
    pub fn other_provenance(&self, now: &Self) -> Option<String> {
        if self.rules != now.rules {
            return Some(format!("the baseline is for `--rules {}`, not `{}`", self.rules, now.rules));
        }
        (self.provenance != now.provenance)
            .then(|| "the baseline was made from a record with another provenance".to_owned())
    }

    /// Each row that has changed its bucket, come or gone. Rows of one name are paired in order.
    pub fn moves(&self, now: &Self) -> Vec<String> {
        let mut before: BTreeMap<_, VecDeque<&Row>> = BTreeMap::new();
        self.rows.iter().for_each(|row| before.entry((&row.model, &row.name)).or_default().push_back(row));
        let mut moves = Vec::new();
        let mut note =
            |row: &Row, from: &str, to: &str| moves.push(format!("{}: {}: {from} -> {to}", row.model, row.name));
        for row in &now.rows {
            match before.get_mut(&(&row.model, &row.name)).and_then(VecDeque::pop_front).map(|old| old.bucket) {
                Some(bucket) if bucket == row.bucket => {}
                bucket => note(row, bucket.map_or("absent", Bucket::word), row.bucket.word()),
            }
        }
        before.into_values().flatten().for_each(|row| note(row, row.bucket.word(), "absent"));
        let changed = self.counts.iter().filter(|(bucket, count)| now.counts.get(bucket) != Some(count));
        if moves.is_empty() {
            moves.extend(changed.map(|(bucket, count)| {
                format!("the baseline counts {count} {}, which its rows do not", bucket.word())
            }));
        }
        moves
    }
}
