//! Takes a key or a token out of what a server has said.

/// A shorter run of letters and digits may be an ordinary word.
const SHORTEST_PART: usize = 12;

/// A page may quote the secret with its punctuation escaped, as `%2F` or `\/`, so its long parts are hidden by themselves too.
pub(crate) fn hide(text: String, secret: &str) -> String {
    let parts = secret.split(|c: char| !c.is_ascii_alphanumeric()).filter(|part| part.len() >= SHORTEST_PART);
    let hide_one = |text: String, part: &str| if text.contains(part) { text.replace(part, "[hidden]") } else { text };
    std::iter::once(secret).chain(parts).fold(text, hide_one)
}

#[test]
fn a_token_is_hidden_however_its_punctuation_is_written() {
    let token = "ya29.abcdefghijklmnop/qrstuvwxyz0123456789==";
    assert_eq!(hide(format!("No {token}."), token), "No [hidden].");
    let escaped = token.replace('/', "%2F").replace('=', "%3D");
    assert_eq!(hide(format!("No {escaped}."), token), "No ya29.[hidden]%2F[hidden]%3D%3D.");
}
