//! The parser's inner loops.

use wide::u8x16;

/// The first quote, backslash or control character at or after `from`; else the length.
#[inline]
pub(super) fn string_end(bytes: &[u8], from: usize) -> usize {
    let mut at = from;
    while let Some(chunk) = bytes.get(at..).and_then(<[u8]>::first_chunk::<16>) {
        let chunk = u8x16::from_array(*chunk);
        let stops = chunk.simd_eq(u8x16::splat(b'"'))
            | chunk.simd_eq(u8x16::splat(b'\\'))
            | chunk.min(u8x16::splat(0x1f)).simd_eq(chunk);
        match stops.to_bitmask() {
            0 => at += 16,
            mask => return at + mask.trailing_zeros() as usize,
        }
    }
    string_end_plain(bytes, at)
}

fn string_end_plain(bytes: &[u8], from: usize) -> usize {
    (from..bytes.len()).find(|&at| matches!(bytes[at], b'"' | b'\\' | 0..0x20)).unwrap_or(bytes.len())
}

#[inline]
pub(super) fn digits_end(bytes: &[u8], mut at: usize) -> usize {
    while bytes.get(at).is_some_and(u8::is_ascii_digit) {
        at += 1;
    }
    at
}

/// `a == b`. Names are short, and calling `memcmp` costs more than comparing them in two overlapping words.
#[inline(always)]
pub(crate) fn same(a: &[u8], b: &[u8]) -> bool {
    fn ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        a.first_chunk::<N>() == b.first_chunk() && a.last_chunk::<N>() == b.last_chunk()
    }
    a.len() == b.len()
        && match a.len() {
            8..=16 => ends::<8>(a, b),
            4..=7 => ends::<4>(a, b),
            2..=3 => ends::<2>(a, b),
            _ => a == b,
        }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(1000))]
        #[test]
        fn the_vector_scan_agrees_with_the_plain_one(text in "[a-z 日\\x7f]{0,70}[\"\\\\\\x00-\\x20]?.{0,20}", from in 0_usize..20) {
            let from = from.min(text.len());
            prop_assert_eq!(super::string_end(text.as_bytes(), from), super::string_end_plain(text.as_bytes(), from));
        }

        #[test]
        fn the_short_comparison_agrees_with_the_plain_one(a in "[ab]{0,20}", place in 0_usize..24) {
            let mut b = a.clone().into_bytes();
            if let Some(byte) = b.get_mut(place) {
                *byte = b'a';
            }
            prop_assert_eq!(super::same(a.as_bytes(), &b), a.as_bytes() == b);
            prop_assert!(!super::same(a.as_bytes(), &[&b[..], b"a"].concat()));
        }
    }
}
