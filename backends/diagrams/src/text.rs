//! The lines of a label, and the room that they take.

use graphlay::Size;
use unicode_width::UnicodeWidthChar;

/// These share their widths, and nearly every system has one.
pub(crate) const FONTS: &str = "Helvetica,Arial,'Liberation Sans',sans-serif";
pub(crate) const FONT_SIZE: f64 = 12.0;
pub(crate) const LINE_HEIGHT: f64 = 15.0;

const WIDEST_LINE: f64 = 230.0;
const MOST_LINES: usize = 24;

/// Helvetica's widths from the space to the tilde, in hundredths of the font's size, rounded up.
const ASCII_WIDTHS: [u8; 95] = [
    28, 28, 36, 56, 56, 89, 67, 20, 34, 34, 39, 59, 28, 34, 28, 28, 56, 56, 56, 56, 56, 56, 56, 56, 56, 56, 28, 28, 59,
    59, 59, 56, 102, 67, 67, 73, 73, 67, 62, 78, 73, 28, 50, 67, 56, 84, 73, 78, 67, 78, 73, 67, 62, 73, 67, 95, 67,
    67, 62, 28, 28, 28, 47, 56, 34, 56, 56, 50, 56, 56, 28, 56, 56, 23, 23, 50, 23, 84, 56, 56, 56, 56, 34, 50, 28, 56,
    50, 73, 50, 50, 50, 34, 26, 34, 59,
];

fn character_width(character: char) -> f64 {
    // Beyond ASCII the font is unknown, so the guess is generous.
    let hundredths = match (ASCII_WIDTHS.get((character as usize).wrapping_sub(32)), character.width()) {
        (Some(&known), _) => known,
        (_, Some(0)) => 0,
        (_, Some(2)) => 125,
        _ if character < '\u{250}' => 70,
        _ => 85,
    };
    f64::from(hundredths) * FONT_SIZE / 100.0
}

pub(crate) fn width(line: &str) -> f64 {
    line.chars().map(character_width).sum::<f64>().ceil()
}

/// No letter is more than this much wider in bold.
pub(crate) fn bold_width(line: &str) -> f64 {
    (width(line) + line.chars().count() as f64 * FONT_SIZE * 0.06).ceil()
}

pub(crate) fn size(lines: &[String]) -> Size {
    Size::new(lines.iter().map(|line| width(line)).fold(0.0, f64::max), lines.len() as f64 * LINE_HEIGHT)
}

/// With escapes for what XML forbids, what ends a line, and what reorders the text around it.
pub(crate) fn visible(text: &str) -> String {
    let mut result = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}' => {
                result.extend(character.escape_default())
            }
            _ if character.is_control() => result.extend(character.escape_default()),
            _ => result.push(character),
        }
    }
    result
}

/// Each paragraph on lines of its own, broken at spaces. An ellipsis stands for what is too much for a picture.
pub(crate) fn lines<T: AsRef<str>>(paragraphs: impl IntoIterator<Item = T>) -> Vec<String> {
    let mut lines = Vec::<String>::new();
    for paragraph in paragraphs {
        let first = lines.len();
        for word in visible(paragraph.as_ref()).split(' ').filter(|word| !word.is_empty()).flat_map(pieces) {
            match lines[first..].last_mut().filter(|line| width(line) + width(word) <= WIDEST_LINE) {
                Some(line) => line.extend([" ", word]),
                None => lines.push(word.to_owned()),
            }
        }
    }
    if lines.len() > MOST_LINES {
        lines.truncate(MOST_LINES - 1);
        lines.push("…".into());
    }
    lines
}

/// A word is broken only if it is far wider than a line, since a broken name is hard to read and to search for.
fn pieces(mut word: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut used = 0.0;
        let end = word.find(|character| {
            used += character_width(character);
            used > 2.0 * WIDEST_LINE
        });
        let piece;
        (piece, word) = word.split_at(end.unwrap_or(word.len()));
        (!piece.is_empty()).then_some(piece)
    })
}

/// For the content or a quoted attribute of SVG and HTML.
pub(crate) fn markup(text: &str) -> String {
    visible(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
