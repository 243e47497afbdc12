//! Reads what the model prints along a trail.

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Event {
    Reached(usize),
    /// A condition, and the value of `halt`.
    Undefined(usize, usize),
    Stopped(usize),
}

#[derive(Default)]
pub struct Trail {
    pub states: Vec<Vec<i64>>,
    /// Each with the number of states before it.
    pub events: Vec<(Event, usize)>,
}

impl Trail {
    /// Skips the lines that are pan's own.
    pub fn read(text: &str) -> Self {
        let mut trail = Self::default();
        for line in text.lines() {
            let words: Vec<_> = line.split_whitespace().collect();
            let number = |word: &str| word.parse().ok();
            let event = match words[..] {
                [ref values @ .., "state"] => {
                    trail.states.extend(values.iter().map(|value| value.parse()).collect::<Result<_, _>>().ok());
                    None
                }
                ["reached", index] => number(index).map(Event::Reached),
                ["undefined", index, halt] => number(index).zip(number(halt)).map(|it| Event::Undefined(it.0, it.1)),
                ["stopped", halt] => number(halt).map(Event::Stopped),
                _ => None,
            };
            trail.events.extend(event.map(|event| (event, trail.states.len())));
        }
        trail
    }
}
