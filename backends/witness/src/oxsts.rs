//! `witness.oxsts`: the run as a program in Semantifyr's intermediate language, which forces the model along it.

use std::fmt::Write;

use pipeline_diagnostics::TextRange;

use crate::Witness;
use crate::listing::{Listed, Listing, TIME, Unreadable};
use crate::values::Lines;

impl Witness<'_> {
    pub fn witness_oxsts(&self) -> String {
        let (case, clock) = (self.subject.qualified_case(), self.subject.system.clock);
        let time = if clock.is_some() { "var time: clock := 0\n" } else { "" };
        let mut text = format!("witness of {case}\n\nvar step: int := 0\n{time}\ncontains root: {case}\n\n");
        let mut lines =
            Lines::new(self.subject, |variable: &str, value: &str| format!("    assume({variable} == {value})\n"));
        for (step, moment) in self.run.iter().enumerate() {
            let (opening, call) = match step {
                0 => ("init", "init"),
                1 => ("}\n\ntran", "main"),
                _ => ("} or", "main"),
            };
            _ = writeln!(text, "{opening} {{\n    assume(step == {step})\n    inline root.{call}()");
            if let Some(clock) = clock.filter(|_| step > 0) {
                _ = writeln!(text, "    assume({TIME} == {})", moment.slots[clock.now.index()]);
            }
            text.extend(lines.of(&moment.slots));
            _ = writeln!(
                text,
                "    step := {}",
                self.loops_to.filter(|_| step + 1 == self.run.len()).unwrap_or(step) + 1
            );
            if step == 0 {
                text.reserve(text.len() * self.run.len());
            }
        }
        if self.run.len() < 2 {
            text += "}\n\ntran {\n";
        }
        text + if self.passes { "}\n\nprop {\n    root.prop()\n}\n" } else { "}\n\nprop {\n    !root.prop()\n}\n" }
    }
}

pub fn read_oxsts(text: &str) -> Result<Listing, Unreadable> {
    let mut reader = Reader { text, at: 0 };
    reader.expect(&["witness", "of"])?;
    let case = reader.path()?.to_owned();
    while reader.eat("var") || reader.eat("contains") {
        reader.path()?;
        reader.expect(&[":"])?;
        reader.path()?;
        if reader.eat(":=") {
            reader.number()?;
        }
    }
    reader.expect(&["init"])?;
    let (mut steps, mut counter) = (Vec::new(), Counter::default());
    reader.block("init", &mut steps, &mut counter)?;
    if steps.is_empty() {
        return Err(reader.unexpected("`inline root.init()` before this"));
    }
    reader.expect(&["tran"])?;
    reader.block("main", &mut steps, &mut counter)?;
    while reader.eat("or") {
        reader.block("main", &mut steps, &mut counter)?;
    }
    reader.expect(&["prop", "{"])?;
    let passes = !reader.eat("!");
    reader.expect(&["root", ".", "prop", "(", ")", "}"])?;
    if !reader.rest().is_empty() {
        return Err(reader.unexpected("the end of the file"));
    }
    let repeated = counter.branches.iter().find(|(number, step)| Some(*number) == counter.value && *step > 0);
    Ok(Listing { case: Some(case), passes: Some(passes), steps, loops_to: repeated.map(|(_, step)| step - 1) })
}

/// The variable `step`. If the last branch sets it to the number of an earlier one, the run repeats from there.
#[derive(Default)]
struct Counter {
    value: Option<i64>,
    /// The number that each branch assumes, and the step that it makes.
    branches: Vec<(i64, usize)>,
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Reader<'a> {
    /// `{ … }`: one step at most. What is assumed before the call is about the state before it, which is either listed
    /// already or comes before initialization.
    fn block(&mut self, call: &str, steps: &mut Vec<Vec<Listed>>, counter: &mut Counter) -> Result<(), Unreadable> {
        self.expect(&["{"])?;
        let mut is_called = false;
        while !self.eat("}") {
            if !is_called && self.eat("inline") {
                self.expect(&["root", ".", call, "(", ")"])?;
                steps.push(Vec::new());
                is_called = true;
            } else if self.eat("step") {
                self.expect(&[":="])?;
                counter.value = Some(self.number()?);
            } else if self.eat("assume") {
                self.expect(&["("])?;
                if self.eat("step") {
                    self.expect(&["=="])?;
                    let number = self.number()?;
                    counter.branches.push((number, steps.len() - usize::from(is_called)));
                    if let Some(expected) = counter.value.filter(|expected| *expected != number) {
                        return Err(self.unexpected(&format!("the branch for step {expected} here, in order")));
                    }
                } else {
                    let listed = self.equation()?;
                    steps.last_mut().into_iter().for_each(|step| step.push(listed.clone()));
                }
                self.expect(&[")"])?;
            } else {
                return Err(self.unexpected("`assume`, `inline`, `step :=` or `}`"));
            }
        }
        Ok(())
    }

    fn equation(&mut self) -> Result<Listed, Unreadable> {
        self.rest();
        let start = self.at;
        let variable = self.path()?.to_owned();
        self.expect(&["=="])?;
        let mut depth = 0;
        let value = self.take(|character| {
            depth += i32::from(character == '(') - i32::from(character == ')');
            depth >= 0 && character != '\n'
        });
        Ok(Listed { variable, value: value.trim().to_owned(), range: Some(TextRange::from(start..self.at)) })
    }

    /// The text after white space and comments.
    fn rest(&mut self) -> &'a str {
        loop {
            let rest = self.text[self.at..].trim_start();
            let after = match rest.get(..2) {
                Some("//") => rest.split_once('\n').map_or("", |(_, after)| after),
                Some("/*") => rest.split_once("*/").map_or("", |(_, after)| after),
                _ => rest,
            };
            self.at = self.text.len() - after.len();
            if after.len() == rest.len() {
                return rest;
            }
        }
    }

    fn eat(&mut self, word: &str) -> bool {
        let is_word = |character: char| character.is_alphanumeric() || character == '_';
        let found = self
            .rest()
            .strip_prefix(word)
            .is_some_and(|after| !(word.ends_with(is_word) && after.starts_with(is_word)));
        self.at += if found { word.len() } else { 0 };
        found
    }

    fn expect(&mut self, words: &[&str]) -> Result<(), Unreadable> {
        match words.iter().find(|word| !self.eat(word)) {
            Some(word) => Err(self.unexpected(&format!("`{word}`"))),
            None => Ok(()),
        }
    }

    /// As far as `accepts` says, but passing over whatever is in quotes.
    fn take(&mut self, mut accepts: impl FnMut(char) -> bool) -> &'a str {
        let (rest, mut quote, mut is_escaped) = (self.rest(), None, false);
        let end = rest.find(|character: char| {
            match quote {
                Some(_) if is_escaped || character == '\\' => is_escaped = !is_escaped,
                Some(closing) => quote = quote.filter(|_| character != closing),
                None if character == '\'' || character == '"' => quote = Some(character),
                None => return !accepts(character),
            }
            false
        });
        let taken = &rest[..end.unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    fn path(&mut self) -> Result<&'a str, Unreadable> {
        let start = self.text.len() - self.rest().len();
        loop {
            if self.take(|character| character.is_alphanumeric() || "_.[]".contains(character)).is_empty() {
                return Err(self.unexpected("a name"));
            }
            if !self.text[self.at..].starts_with("::") {
                return Ok(&self.text[start..self.at]);
            }
            self.at += 2;
        }
    }

    fn number(&mut self) -> Result<i64, Unreadable> {
        let sign = if self.eat("-") { -1 } else { 1 };
        let digits = self.take(|character| character.is_ascii_digit());
        digits.parse::<i64>().map(|number| sign * number).map_err(|_| self.unexpected("a number"))
    }

    fn unexpected(&mut self, expected: &str) -> Unreadable {
        self.rest();
        let line = self.text[..self.at].matches('\n').count() + 1;
        Unreadable(format!("this is not a witness.oxsts: expected {expected} on line {line}"))
    }
}
