//! Checked values on their way to JavaScript, where `parcel.ts` unpacks them.
//!
//! `JSON.parse` takes twice as long as the check, mostly to look up the same keys over and over. So a value with a list
//! of objects crosses as a plan: steps that build it from two pools, which hold each key and each short string once.

use foldhash::{HashMap, HashMapExt};
use napi::bindgen_prelude::{Either, Utf16String};
use outvet::internal::{Kind, View};
use outvet_bridge::to_json;

/// A float holds any number that is written with this many characters.
const SAFE_NUMBER: usize = 15;

/// With fewer objects in a list, `JSON.parse` is as fast as a plan.
const FEWEST_ROWS: usize = 4;

/// V8 makes a slow dictionary of an object that is given many more members than this one by one.
const MOST_MEMBERS: usize = 16;

/// A longer string seldom recurs.
const LONGEST_SHARED: usize = 16;

/// A step is one of these, plus eight times its operand.
#[derive(Clone, Copy)]
enum Step {
    /// The operand is a place in the pool of values.
    Pooled,
    /// The operand is the count of items, whose steps follow.
    List,
    /// The operand is the count of members. Each is the place of its key, then the steps of its value.
    Object,
    /// The float follows.
    Number,
    Null,
    False,
    True,
}

/// Values as the lists that follow the head of a parcel: `[values]`, or with a plan, `[pooled values],[keys]`. It is
/// nothing if a number needs the care of `parse` in `json.ts`.
pub fn pack(values: &[View<'_>], plan: &mut [f64]) -> Option<String> {
    if !plan.is_empty() && (values.len() >= FEWEST_ROWS || values.iter().any(|value| has_rows(*value))) {
        let mut planner = Planner { steps: plan.iter_mut(), values: Pool::new(), keys: Pool::new() };
        if planner.list(values.iter().copied()).is_some() {
            return Some(["[", &planner.values.json, "],[", &planner.keys.json, "]"].concat());
        }
    }
    let mut json = String::with_capacity(1024);
    write_list(values.iter().copied(), &mut json)?;
    Some(json)
}

/// Whether `JSON.parse` gives every number of the reply exactly.
pub fn has_only_safe_numbers(value: View<'_>) -> bool {
    value.longest_number() <= SAFE_NUMBER
}

/// Whether a plan is likely to be faster than `JSON.parse`. The first item stands for its list.
pub fn has_rows(value: View<'_>) -> bool {
    match value.kind() {
        Kind::Array => value.items().next().is_some_and(|first| {
            let is_row = first.kind() == Kind::Object && first.count() <= MOST_MEMBERS;
            (is_row && value.count() >= FEWEST_ROWS) || has_rows(first)
        }),
        Kind::Object => value.count() <= MOST_MEMBERS && value.members().any(|(_, member)| has_rows(member)),
        _ => false,
    }
}

pub type JsText = Either<String, Utf16String>;

/// V8 copies ASCII and UTF-16, but is slow to decode any other UTF-8.
pub fn for_javascript(text: String) -> JsText {
    if text.is_ascii() {
        return Either::A(text);
    }
    let mut units = vec![0; text.len()];
    let length = encoding_rs::mem::convert_str_to_utf16(&text, &mut units);
    units.truncate(length);
    Either::B(units.into())
}

/// Its methods give nothing if the plan is full, or the value is not fit for one.
struct Planner<'p, 't> {
    steps: std::slice::IterMut<'p, f64>,
    values: Pool<'t>,
    keys: Pool<'t>,
}

impl<'t> Planner<'_, 't> {
    fn put(&mut self, number: f64) -> Option<()> {
        *self.steps.next()? = number;
        Some(())
    }

    fn step(&mut self, step: Step, operand: usize) -> Option<()> {
        self.put(i32::try_from(operand * 8 + step as usize).ok()?.into())
    }

    fn value(&mut self, value: View<'t>) -> Option<()> {
        match value.kind() {
            Kind::Null => self.step(Step::Null, 0),
            Kind::False => self.step(Step::False, 0),
            Kind::True => self.step(Step::True, 0),
            Kind::Number => {
                self.step(Step::Number, 0)?;
                self.put(safe_digits(value)?.parse().ok()?)
            }
            Kind::Array => self.list(value.items()),
            Kind::Object if value.count() <= MOST_MEMBERS => self.object(value),
            Kind::String if value.text().len() <= LONGEST_SHARED => {
                let place = self.values.share(value.text());
                self.step(Step::Pooled, place)
            }
            Kind::String | Kind::Object => {
                let place = self.values.begin_entry();
                write(value, &mut self.values.json)?;
                self.step(Step::Pooled, place)
            }
        }
    }

    fn list(&mut self, mut items: impl ExactSizeIterator<Item = View<'t>>) -> Option<()> {
        self.step(Step::List, items.len())?;
        items.try_for_each(|item| self.value(item))
    }

    fn object(&mut self, object: View<'t>) -> Option<()> {
        self.step(Step::Object, object.count())?;
        for (key, member) in object.members() {
            // For a key such as "1000", V8 would give the object room for a thousand items.
            if key.starts_with(|first: char| first.is_ascii_digit()) {
                return None;
            }
            let place = self.keys.share(key);
            self.put(place as f64)?;
            self.value(member)?;
        }
        Some(())
    }
}

/// The items of a JSON list, without its brackets.
struct Pool<'t> {
    json: String,
    count: usize,
    shared: HashMap<&'t str, usize>,
}

impl<'t> Pool<'t> {
    fn new() -> Self {
        Self { json: String::with_capacity(1024), count: 0, shared: HashMap::with_capacity(28) }
    }

    /// The place of the entry that is to be written next.
    fn begin_entry(&mut self) -> usize {
        if self.count > 0 {
            self.json.push(',');
        }
        self.count += 1;
        self.count - 1
    }

    fn share(&mut self, text: &'t str) -> usize {
        if let Some(&place) = self.shared.get(text) {
            return place;
        }
        let place = self.begin_entry();
        write_string(text, &mut self.json);
        self.shared.insert(text, place);
        place
    }
}

/// `-0` is left out too, since a report has it as `0`.
fn safe_digits(number: View<'_>) -> Option<&str> {
    let is_safe = |digits: &&str| digits.len() <= SAFE_NUMBER && !digits.contains(['e', 'E']) && *digits != "-0";
    Some(number.text()).filter(is_safe)
}

fn write(value: View<'_>, json: &mut String) -> Option<()> {
    match value.kind() {
        Kind::Null => json.push_str("null"),
        Kind::False => json.push_str("false"),
        Kind::True => json.push_str("true"),
        Kind::Number => json.push_str(safe_digits(value)?),
        Kind::String => write_string(value.text(), json),
        Kind::Array => write_list(value.items(), json)?,
        Kind::Object => {
            json.push('{');
            for (place, (key, member)) in value.members().enumerate() {
                if place > 0 {
                    json.push(',');
                }
                write_string(key, json);
                json.push(':');
                write(member, json)?;
            }
            json.push('}');
        }
    }
    Some(())
}

fn write_list<'t>(items: impl Iterator<Item = View<'t>>, json: &mut String) -> Option<()> {
    json.push('[');
    for (place, item) in items.enumerate() {
        if place > 0 {
            json.push(',');
        }
        write(item, json)?;
    }
    json.push(']');
    Some(())
}

fn write_string(text: &str, json: &mut String) {
    // With no early exit, the compiler looks at many bytes at once.
    let needs_escapes =
        text.bytes().fold(false, |found, byte| found | (byte < b' ') | (byte == b'"') | (byte == b'\\'));
    if needs_escapes {
        json.push_str(&to_json(&text));
    } else {
        json.extend(["\"", text, "\""]);
    }
}
