//! JSON as data frames write it: `800.0` for a whole number, and `null` in the columns that a row lacks.
//!
//! A text is rewritten only once it has been refused, so that other texts pay nothing. Blanks take the place
//! of what goes, which keeps the columns of an error right.

use jsonc_parser::Scanner;
use jsonc_parser::tokens::Token;

/// Above this a float no longer tells neighbouring whole numbers apart.
const EXACT_BELOW: f64 = (1u64 << 53) as f64;

/// The text with `800` for `800.0` or `8e2`.
pub fn with_whole_numbers(json: &str) -> String {
    let (mut scanner, mut whole, mut copied) = (Scanner::new(json, &Default::default()), String::new(), 0);
    while let Ok(Some(token)) = scanner.scan() {
        if let Token::Number(written) = token
            && written.contains(['.', 'e', 'E'])
            && let Ok(number) = written.parse::<f64>()
            && number.fract() == 0.0
            && number.abs() < EXACT_BELOW
        {
            whole += &json[copied..scanner.token_start()];
            whole += &format!("{:<1$}", number as i64, written.len().min(u16::MAX.into()));
            copied = scanner.token_end();
        }
    }
    whole + &json[copied..]
}

/// An object's text without those of its own keys that are `null`.
pub fn without_nulls(json: &str) -> String {
    let (mut scanner, mut kept) = (Scanner::new(json, &Default::default()), json.to_owned());
    // An entry goes with the comma before it or, while none has been kept, with the one after it.
    let (mut depth, mut entry_start, mut is_first, mut is_null) = (0, 0, true, false);
    while let Ok(Some(token)) = scanner.scan() {
        let ends_entry = depth == 1 && matches!(token, Token::Comma | Token::CloseBrace);
        if ends_entry {
            let end = scanner.token_start() + usize::from(is_null && is_first && token == Token::Comma);
            if is_null {
                kept.replace_range(entry_start..end, &" ".repeat(end - entry_start));
            }
            (entry_start, is_first) = (end, is_first && is_null);
        }
        is_null = token == Token::Null;
        match token {
            Token::OpenBrace if depth == 0 => (depth, entry_start) = (1, scanner.token_end()),
            Token::OpenBrace | Token::OpenBracket => depth += 1,
            Token::CloseBrace | Token::CloseBracket => depth -= 1,
            _ => {}
        }
    }
    kept
}
