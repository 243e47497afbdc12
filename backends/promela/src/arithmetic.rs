//! Checked arithmetic in Promela's 32-bit integers.

use pipeline_steps::{Operator, Undefined, ratio};

/// The least `int` is left out, so that negation and division never overflow.
pub(crate) const GREATEST: i64 = i32::MAX as i64;

pub(crate) fn fits(value: i64) -> bool {
    (-GREATEST..=GREATEST).contains(&value)
}

/// An operator that Promela has: its symbol, and the condition under which it has no result.
pub(crate) fn native(operator: Operator, left: &str, right: &str) -> Option<(char, String, Undefined)> {
    let size = |term: &str| format!("({term} < 0 -> 0 - {term} : {term})");
    let (symbol, beyond) = match operator {
        Operator::Add => ('+', format!("({right} > 0 -> {left} > MAX - {right} : {left} < 0 - MAX - {right})")),
        Operator::Subtract => ('-', format!("({right} < 0 -> {left} > MAX + {right} : {left} < {right} - MAX)")),
        Operator::Multiply => {
            ('*', format!("({right} != 0 && {} > MAX / ({right} == 0 -> 1 : {}))", size(left), size(right)))
        }
        Operator::Divide => return Some(('/', format!("({right} == 0)"), Undefined::DivisionByZero)),
        Operator::Remainder => return Some(('%', format!("({right} == 0)"), Undefined::DivisionByZero)),
        Operator::Power | Operator::Ratio(_) => return None,
    };
    Some((symbol, beyond, Undefined::Overflow))
}

/// What `calculate` knows any other operator by.
pub(crate) fn letter(operator: Operator) -> char {
    let Operator::Ratio(operator) = operator else { return 'i' };
    match operator {
        ratio::Operator::Add => '+',
        ratio::Operator::Subtract => '-',
        ratio::Operator::Multiply => '*',
        ratio::Operator::Divide => '/',
        ratio::Operator::Remainder => '%',
        ratio::Operator::Power => 'p',
        ratio::Operator::Less => '<',
        ratio::Operator::Of => 'o',
        ratio::Operator::Floor => 'f',
        ratio::Operator::Whole => 'w',
    }
}

/// Why `calculate` failed, by its result less one.
pub(crate) const FAILURES: [Undefined; 3] = [Undefined::Overflow, Undefined::DivisionByZero, Undefined::Inexact];

/// Powers, and fractions in the encoding of `ratio`. Their products need 64 bits, which only embedded C has.
pub(crate) const CALCULATE: &str = "c_decl {
  static int calculate(char op, long long x, long long y, int *result) {
    const long long most = 2147483647;
    long long a = x >> 5 >> (x & 31), b = ((x >> 5) & ((1LL << (x & 31)) - 1)) + 1;
    long long c = y >> 5 >> (y & 31), d = ((y >> 5) & ((1LL << (y & 31)) - 1)) + 1;
    long long n = 1, m = 1, g, h, rest;
    int width = 0;
    if (y == 0 && (op == '/' || op == '%' || op == 'o' || op == 'f' || op == 'w')) return 2;
    if (op == 'i' && y < 0) return 3;
    if (op == 'i') { a = x; b = 1; }
    if (op == 'p' && y < 0) { if (a == 0) return 2; g = a; a = b; b = g; y = -y; }
    if (op == 'i' || op == 'p') {
      if (y > 64) y = 64 + y % 2;
      for (; y > 0; y--) { n *= a; m *= b; if (n > most || n < -most || m > most || m < -most) return 1; }
    }
    if (op == '+') { n = a * d + c * b; m = b * d; }
    if (op == '-' || op == '<') { n = a * d - c * b; m = b * d; }
    if (op == '*') { n = a * c; m = b * d; }
    if (op == '%') { n = (a * d) % (c * b); m = b * d; }
    if (op == '/' || op == 'f' || op == 'w') { n = a * d; m = b * c; }
    if (op == 'o') { n = x; m = y; }
    if (m < 0) { n = -n; m = -m; }
    if (op == 'w' && n % m != 0) return 3;
    if (op == '<') n = n < 0;
    else if (op == 'f' || op == 'w') n = n / m - (n % m < 0);
    else if (op != 'i') {
      for (g = m, h = n < 0 ? -n : n; h != 0; g = h, h = rest) rest = g % h;
      n /= g; m /= g;
      if (n > most || n < -most || m > most >> 5) return 1;
      while ((m - 1) >> width) width++;
      n = (n * (1LL << width) + m - 1) * 32 + width;
    }
    if (n > most || n < -most) return 1;
    *result = (int) n;
    return 0;
  }
}
";
