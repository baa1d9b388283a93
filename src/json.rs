//! JSON values, whose numbers keep the digits that they were written with.

use serde::{Serialize, Serializer};
use serde_json::{Number, Value};

pub fn same(a: &Value, b: &Value) -> bool {
    is_subset(a, b) && is_subset(b, a)
}

/// Objects may have more keys than expected. Lists must match item for item.
pub fn is_subset(expected: &Value, actual: &Value) -> bool {
    match (expected, actual) {
        (Value::Object(expected), Value::Object(actual)) => {
            expected.iter().all(|(key, value)| actual.get(key).is_some_and(|actual| is_subset(value, actual)))
        }
        (Value::Array(expected), Value::Array(actual)) => {
            expected.len() == actual.len() && expected.iter().zip(actual).all(|(a, b)| is_subset(a, b))
        }
        (Value::Number(expected), Value::Number(actual)) => same_number(expected, actual),
        _ => expected == actual,
    }
}

/// `1.50` and `15e-1` are the same.
fn same_number(a: &Number, b: &Number) -> bool {
    a == b || scaled(a).is_some_and(|a| Some(a) == scaled(b))
}

pub fn is_whole(number: &Number) -> bool {
    scaled(number).is_some_and(|(_, scale)| scale >= 0)
}

/// The number as digits × 10 ^ scale, with no zero at either end of the digits.
fn scaled(number: &Number) -> Option<(String, i64)> {
    let (mantissa, exponent) = number.as_str().split_once('e').unwrap_or((number.as_str(), "0"));
    let (sign, mantissa) = mantissa.split_at(mantissa.starts_with('-').into());
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all = [whole, fraction].concat();
    let digits = all.trim_end_matches('0');
    if digits.is_empty() {
        return Some((String::new(), 0));
    }
    let scale = exponent.parse::<i64>().ok()?.checked_add(whole.len() as i64 - digits.len() as i64)?;
    Some(([sign, digits.trim_start_matches('0')].concat(), scale))
}

/// A value with each number as the nearest `u64`, `i64` or `f64`. Only serde_json's own serializer understands its exact ones.
pub struct Rounded<'a>(pub &'a Value);

impl Serialize for Rounded<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Number(number) => match (number.as_u64(), number.as_i64()) {
                (Some(unsigned), _) => unsigned.serialize(serializer),
                (_, Some(signed)) => signed.serialize(serializer),
                _ => number.as_f64().serialize(serializer),
            },
            Value::Array(items) => serializer.collect_seq(items.iter().map(Rounded)),
            Value::Object(fields) => serializer.collect_map(fields.iter().map(|(key, value)| (key, Rounded(value)))),
            other => other.serialize(serializer),
        }
    }
}

/// The items of a list. Anything else has none.
pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The keys and values of an object. Anything else has none.
pub fn fields(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// An object without the keys that are null. Those of the values inside it stay.
pub fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

/// A string as it is, and any other value as JSON.
pub fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

/// Gives the `items` that can be read as a `T`, and leaves out the others.
pub fn typed<T: serde::de::DeserializeOwned>(items: &[Value]) -> Vec<T> {
    items.iter().filter_map(|item| T::deserialize(item).ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_compared_by_all_their_digits() {
        let number = |text: &str| text.parse::<Number>().unwrap();
        for (a, b) in [("1.50", "15e-1"), ("100", "1E2"), ("0.001", "10e-4"), ("-0.0", "0"), ("-7", "-7.000")] {
            assert!(same_number(&number(a), &number(b)), "{a} {b}");
        }
        for (a, b) in [
            ("1234567890123456789", "1234567890123456788"),
            ("0.1", "0.10000000000000000001"),
            ("1", "-1"),
            ("1", "10"),
        ] {
            assert!(!same_number(&number(a), &number(b)), "{a} {b}");
        }
        assert_eq!(
            ["5.0", "1.5e1", "9007199254740993.5", "10e-2"].map(|text| is_whole(&number(text))),
            [true, true, false, false]
        );
    }
}
