//! A shape's text, and how it is compared with the text in a file.

use std::fmt;

use super::probe::Name;

/// Stands between the names of one field or variant.
const OR: &str = " or ";
const AFTER_NAMES: &str = ": ";

#[derive(PartialEq)]
enum Token {
    Text(String),
    /// The name of a field or variant and its aliases. Serde does not say which is which.
    Names(&'static [Name]),
}

#[derive(PartialEq)]
pub(super) struct Shape(Vec<Token>);

impl Shape {
    pub fn text(text: impl Into<String>) -> Self {
        Self(vec![Token::Text(text.into())])
    }

    pub fn list(
        open: &str,
        parts: impl IntoIterator<Item = Self>,
        separator: &str,
        close: &str,
    ) -> Self {
        let mut tokens = vec![Token::Text(open.into())];
        for (at, part) in parts.into_iter().enumerate() {
            tokens.extend((at > 0).then(|| Token::Text(separator.into())));
            tokens.extend(part.0);
        }
        tokens.push(Token::Text(close.into()));
        Self(tokens)
    }

    pub fn named(mut self, names: &'static [Name]) -> Self {
        self.0.insert(0, Token::Names(names));
        self
    }

    /// Whether `stored` is this shape, where a field or variant needs only one name in common.
    pub fn fits(&self, stored: &str) -> bool {
        let rest = self.0.iter().try_fold(stored, |rest, token| match token {
            Token::Text(text) => rest.strip_prefix(text.as_str()),
            Token::Names(names) => strip_names(rest, names),
        });
        rest == Some("")
    }
}

/// What follows the names at the front of `stored`, if one of them is among `names`.
fn strip_names<'a>(mut stored: &'a str, names: &[Name]) -> Option<&'a str> {
    let is_at_separator = |rest: &str| rest.starts_with(OR) || rest.starts_with(AFTER_NAMES);
    let mut is_shared = false;
    loop {
        // A renamed field may have a separator in its name, so our own names are tried first.
        let own = names.iter().filter_map(|name| stored.strip_prefix(name));
        let own = own.filter(|rest| is_at_separator(rest));
        let rest = match own.min_by_key(|rest| rest.len()) {
            Some(rest) => {
                is_shared = true;
                rest
            }
            None => {
                let mut rests = stored.char_indices().map(|(at, _)| &stored[at..]);
                rests.find(|rest| is_at_separator(rest))?
            }
        };
        match rest.strip_prefix(OR) {
            Some(more) => stored = more,
            None => return rest.strip_prefix(AFTER_NAMES).filter(|_| is_shared),
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|token| match token {
            Token::Text(text) => f.write_str(text),
            Token::Names(names) => write!(f, "{}{AFTER_NAMES}", names.join(OR)),
        })
    }
}
