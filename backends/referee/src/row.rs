//! The verdict on one activity.

use std::collections::BTreeMap;

use pipeline_uml::Id;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Bucket {
    Pass,
    #[default]
    Fail,
    DiffersByDesign,
    NotExpressible,
}

impl Bucket {
    pub fn word(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::DiffersByDesign => "differs-by-design",
            Self::NotExpressible => "not-expressible",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Row {
    pub model: String,
    pub name: String,
    pub class: String,
    pub bucket: Bucket,
    pub reasons: Vec<String>,
    /// How the search ended, if there was one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    /// The record's outputs, and those of each outcome.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reached: Vec<String>,
    /// How the actions that ran differ from those that the record fired. It is advice, and decides no bucket.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fired: Vec<String>,
    /// It fails only because a bound stopped its search.
    #[serde(skip)]
    pub is_undecided: bool,
    /// The activities in its text, each with whether it ran.
    #[serde(skip)]
    pub(crate) activities: Vec<(Id, bool)>,
}

impl Row {
    /// For an entry that stands for no activity.
    pub fn failed(entry: &crate::Entry, reason: &str) -> Self {
        Self { name: entry.name.clone(), reasons: vec![reason.to_owned()], ..Self::default() }
    }
}

pub fn counts(rows: &[Row]) -> BTreeMap<Bucket, usize> {
    let buckets = [Bucket::Pass, Bucket::Fail, Bucket::DiffersByDesign, Bucket::NotExpressible];
    buckets.into_iter().map(|bucket| (bucket, rows.iter().filter(|row| row.bucket == bucket).count())).collect()
}
