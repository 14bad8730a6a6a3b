//! Keeps text from turning into a formula when a spreadsheet opens the file.

/// Whether `field` gets an apostrophe before it. Text that already has some gets one more, so that
/// taking one away always gives the original.
pub(super) fn needs_guard(field: &[u8]) -> bool {
    let bare = &field[field.iter().take_while(|&&byte| byte == b'\'').count()..];
    matches!(bare, [b'=' | b'+' | b'-' | b'@' | b'\t' | b'\r', _, ..])
        && fast_float2::parse::<f64, _>(bare).is_err()
}

pub(super) fn unguarded(field: &[u8]) -> &[u8] {
    field.strip_prefix(b"'").filter(|text| needs_guard(text)).unwrap_or(field)
}
