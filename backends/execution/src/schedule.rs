//! Schedules, and their text. Users keep that text, so its form stays.

use std::fmt;
use std::str::FromStr;

use crate::step::Pick;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Schedule {
    Declared,
    Reverse,
    Seed(u64),
    /// At each choice point, the alternative taken (from 0) and how many there were.
    Choices(Vec<(u32, u32)>),
}

const MOST_CHOICES: usize = 100_000_000;

impl Schedule {
    /// Where nothing is chosen, every schedule gives the same run.
    pub(crate) fn of(picks: &[Pick]) -> Self {
        if picks.is_empty() {
            return Self::Declared;
        }
        Self::Choices(picks.iter().map(|pick| (pick.taken, pick.of)).collect())
    }
}

/// `choices 2/3 1/2*4`: the second of three, then four times the first of two.
impl fmt::Display for Schedule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Declared => formatter.write_str("declared"),
            Self::Reverse => formatter.write_str("reverse"),
            Self::Seed(seed) => write!(formatter, "seed:{seed}"),
            Self::Choices(choices) => {
                formatter.write_str("choices")?;
                choices.chunk_by(|a, b| a == b).try_for_each(|same| match (same[0], same.len()) {
                    ((taken, of), 1) => write!(formatter, " {}/{of}", taken + 1),
                    ((taken, of), times) => write!(formatter, " {}/{of}*{times}", taken + 1),
                })
            }
        }
    }
}

impl FromStr for Schedule {
    type Err = String;

    /// Allows the quotes of a JSON string around it, and a byte order mark.
    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim_matches(|c: char| c.is_whitespace() || c == '"' || c == '\u{feff}');
        if let Some(seed) = text.strip_prefix("seed:") {
            return seed.trim().parse().map(Self::Seed).map_err(|_| format!("the seed `{seed}` is not a whole number"));
        }
        let mut words = text.split_whitespace();
        match (text, words.next()) {
            ("declared", _) => Ok(Self::Declared),
            ("reverse", _) => Ok(Self::Reverse),
            (_, Some("choices")) => {
                let mut choices = Vec::new();
                for word in words {
                    let (choice, times) =
                        choice(word).ok_or_else(|| format!("`{word}` is not a choice such as `2/3`"))?;
                    if times > MOST_CHOICES - choices.len() {
                        return Err(format!("a schedule has at most {MOST_CHOICES} choices"));
                    }
                    choices.resize(choices.len() + times, choice);
                }
                Ok(Self::Choices(choices))
            }
            _ => {
                Err("a schedule is `declared`, `reverse`, `seed:N`, or the `choices …` that `explore` gives".to_owned())
            }
        }
    }
}

fn choice(word: &str) -> Option<((u32, u32), usize)> {
    let (fraction, times) = word.split_once('*').unwrap_or((word, "1"));
    let (taken, of) = fraction.split_once('/')?;
    let (taken, of): (u32, u32) = (taken.parse().ok()?, of.parse().ok()?);
    ((1..=of).contains(&taken)).then(|| (taken - 1, of)).zip(times.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::Schedule;

    #[test]
    fn the_stored_form_reads_and_writes_alike() {
        let schedule = Schedule::Choices(vec![(1, 3), (0, 2), (0, 2)]);
        assert_eq!(schedule.to_string(), "choices 2/3 1/2*2");
        assert_eq!("\u{feff}\"choices 2/3\r\n 1/2*2\"\r\n".parse(), Ok(schedule));
    }

    #[test]
    fn a_choice_outside_its_range_is_refused() {
        for text in ["choices 0/2", "choices 3/2", "choices 1/2*99999999999", "choices x", "seed:-1", ""] {
            assert!(text.parse::<Schedule>().is_err(), "{text}");
        }
    }
}
