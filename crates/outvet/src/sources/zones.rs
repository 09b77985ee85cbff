//! Reads the offset or the zone that is stated beside a time, as minutes ahead of UTC.

use super::scan::Scan;

/// Each name, with every offset that it can mean.
const NAMES: &[(&[&str], &[i32])] = &[
    (&["jst", "kst", "japan time", "korea time"], &[540]),
    (&["est", "cdt", "eastern standard time", "central daylight time"], &[-300]),
    (&["edt", "eastern daylight time"], &[-240]),
    (&["et", "eastern time", "eastern"], &[-300, -240]),
    (&["cst"], &[-360, 480, -300]),
    (&["mdt", "central standard time", "mountain daylight time"], &[-360]),
    (&["ct", "central time"], &[-360, -300]),
    (&["mst", "pdt", "mountain standard time", "pacific daylight time"], &[-420]),
    (&["mt", "mountain time"], &[-420, -360]),
    (&["pst", "akdt", "pacific standard time"], &[-480]),
    (&["pt", "pacific time", "pacific"], &[-480, -420]),
    (&["akst"], &[-540]),
    (&["hst"], &[-600]),
    (&["ast"], &[-240, 180]),
    (&["brt", "adt"], &[-180]),
    (&["bst"], &[60, 360]),
    (&["cet"], &[60]),
    (&["cest", "eet", "sast"], &[120]),
    (&["eest", "msk"], &[180]),
    (&["ist"], &[330, 60, 120]),
    (&["ict", "wib"], &[420]),
    (&["sgt", "hkt", "myt", "pht", "awst"], &[480]),
    (&["acst"], &[570]),
    (&["aest"], &[600]),
    (&["aedt"], &[660]),
    (&["nzst"], &[720]),
    (&["nzdt"], &[780]),
];

/// Names of +09:00, which may also stand before the time.
const LEADING_NAMES: &[&str] =
    &["日本時間", "日本標準時", "韓国時間", "한국시간", "한국 시간", "한국시각", "한국 시각"];
const JAPAN_AND_KOREA: i32 = 540;

/// What the zone after a time can mean. It is empty if none is stated.
pub(super) fn after(scan: &mut Scan<'_>, is_stamp: bool) -> Vec<i32> {
    let bracketed = |scan: &mut Scan<'_>| {
        scan.then(&["("])?;
        let offsets = stated(scan, false)?;
        scan.eat(")").map(|()| offsets)
    };
    scan.attempt(|scan| stated(scan, is_stamp)).or_else(|| scan.attempt(bracketed)).unwrap_or_default()
}

/// The offset whose name ends a text, and where that name starts.
pub(super) fn before(text: &str) -> Option<(i32, usize)> {
    let text = text.strip_suffix(' ').unwrap_or(text);
    let text = ["の", "で", "으로", " 기준"].iter().find_map(|particle| text.strip_suffix(particle)).unwrap_or(text);
    LEADING_NAMES.iter().find_map(|name| text.strip_suffix(name)).map(|before| (JAPAN_AND_KOREA, before.len()))
}

fn stated(scan: &mut Scan<'_>, is_stamp: bool) -> Option<Vec<i32>> {
    if scan.then(LEADING_NAMES).is_some() {
        return Some(vec![JAPAN_AND_KOREA]);
    }
    let named = scan.spaced(|scan| scan.look_up(NAMES));
    named.map(<[i32]>::to_vec).or_else(|| offset(scan, is_stamp).map(|minutes| vec![minutes]))
}

/// `Z`, `+09:00`, `-0500`, `UTC-5`. The `-11:00` of `10:00-11:00` is an offset only in a time stamp.
fn offset(scan: &mut Scan<'_>, is_stamp: bool) -> Option<i32> {
    let is_utc = scan.eat("z").is_some() || scan.then(&["utc", "gmt"]).is_some();
    let offset = scan.attempt(|scan| {
        let sign = scan.one_of(&["+", " +", "-", " -"])?;
        let is_behind = sign.ends_with('-');
        let is_compact = sign == " -" && scan.peek_digits().len() == 4;
        if is_behind && !(is_utc || is_stamp || is_compact) {
            return None;
        }
        let (hours, minutes) = match scan.digits(4..=4) {
            Some(digits) => (digits / 100, digits % 100),
            None => {
                let hours = scan.digits(1..=2)?;
                (hours, scan.attempt(|scan| scan.eat(":").and_then(|()| scan.digits(2..=2))).or(is_utc.then_some(0))?)
            }
        };
        (hours < 24 && minutes < 60 && !scan.goes_on(&[':', '.']))
            .then_some((hours * 60 + minutes) * if is_behind { -1 } else { 1 })
    });
    offset.or(is_utc.then_some(0))
}
