//! The keys by which a JSON instance states rules. They are named as the command's flags are.

use super::text::{elements, members, unquoted};
use crate::formats::fault::quoted;
use crate::formats::stated::Rules;
use crate::model::Relation;

fn scalar(value: &str) -> Option<String> {
    value
        .starts_with(|c: char| c == '"' || c == '-' || c.is_ascii_digit())
        .then(|| unquoted(value).into_owned())
}

/// The scalars in a list, or a single scalar.
fn scalars(value: &str) -> Option<Vec<String>> {
    elements(value).map_or_else(|| Some(vec![scalar(value)?]), |all| all.map(scalar).collect())
}

fn pairs(value: &str) -> Option<impl Iterator<Item = (String, &str)>> {
    value
        .starts_with('{')
        .then(|| members(value).map(|(key, value)| (unquoted(key).into_owned(), value)))
}

fn with_per(rules: Rules, groups: String, value: &str) -> Option<Rules> {
    let end = |end| if end == "null" { Some(String::new()) } else { scalar(end) };
    let ends = elements(value).map_or_else(|| scalars(value), |all| all.map(end).collect());
    match (pairs(value), ends.as_deref()) {
        (Some(mut each), _) => each.try_fold(rules, |rules, (group, value)| {
            with_per(rules, format!("{groups}:{group}"), value)
        }),
        (_, Some([only])) => Some(rules.per(groups, only)),
        (_, Some([least, most])) => Some(rules.per(groups, format!("{least}..{most}"))),
        _ => None,
    }
}

/// Links as `{"A": "B", "C": ["D", "E"]}` or as `[["A", "B"]]`.
fn links(value: &str) -> Option<Vec<[String; 2]>> {
    let Some(each) = pairs(value) else {
        return elements(value)?.map(|pair| scalars(pair)?.try_into().ok()).collect();
    };
    let of_one = |(item, others): (String, &str)| {
        Some(Vec::from_iter(scalars(others)?.into_iter().map(|other| [item.clone(), other])))
    };
    Some(each.map(of_one).collect::<Option<Vec<_>>>()?.concat())
}

/// `rules` and what this key adds to them, or `None` if it is not a rule of the right shape.
pub(super) fn with_key(rules: Rules, key: &str, value: &str) -> Option<Rules> {
    let bounds = |rules: Rules, relation| {
        pairs(value)?.try_fold(rules, |rules, (column, amount)| {
            let ends = scalars(amount).filter(|ends| matches!(ends.len(), 1 | 2))?;
            Some(rules.total(column, relation, ends.join("..")))
        })
    };
    let each =
        |rules, add: fn(Rules, String) -> Rules| Some(scalars(value)?.into_iter().fold(rules, add));
    let linked = |rules, add: fn(Rules, String, String) -> Rules| {
        Some(links(value)?.into_iter().fold(rules, |rules, [item, other]| add(rules, item, other)))
    };
    let lists = |rules, add: fn(Rules, String, String) -> Rules| {
        pairs(value)?.try_fold(rules, |rules, (column, list)| {
            Some(add(rules, column, scalars(list)?.join(";")))
        })
    };
    match &*key.to_ascii_lowercase().replace('-', "_") {
        "maximize" | "minimize" if rules.objective.is_some() => None,
        "maximize" => Some(rules.maximize(scalar(value)?)),
        "minimize" => Some(rules.minimize(scalar(value)?)),
        "at_most" => bounds(rules, Relation::AtMost),
        "at_least" => bounds(rules, Relation::AtLeast),
        "exactly" => bounds(rules, Relation::Exactly),
        "per" => {
            pairs(value)?.try_fold(rules, |rules, (groups, value)| with_per(rules, groups, value))
        }
        "no_objective" if value == "true" && rules.objective.is_none() => {
            Some(rules.no_objective())
        }
        "require" => each(rules, Rules::require),
        "forbid" => each(rules, Rules::forbid),
        "require_column" => each(rules, Rules::require_column),
        "needs" => linked(rules, Rules::needs),
        "needs_column" => each(rules, Rules::needs_column),
        "excludes" => linked(rules, Rules::excludes),
        "excludes_column" => each(rules, Rules::excludes_column),
        "together" => each(rules, Rules::together),
        "slots" => lists(rules, Rules::slots),
        "bins" => lists(rules, Rules::bins),
        // Any file may have tags of its own, so these count only if they name a rule's column.
        "tags" => {
            let known = rules.headings();
            let is_known = |tag: &String| {
                let tag = tag.to_lowercase();
                tag == "none"
                    || known.iter().any(|it| it.to_lowercase().rsplit(" per ").next() == Some(&tag))
            };
            each(rules, Rules::tags).filter(|it| !known.is_empty() && it.tags.iter().all(is_known))
        }
        "rules" => {
            let mut keys = Vec::from_iter(pairs(value)?);
            keys.sort_by_key(|it| is_read_last(&it.0));
            keys.into_iter().try_fold(rules, |rules, (key, value)| with_key(rules, &key, value))
        }
        _ => None,
    }
}

/// Whether the key depends on the other rules.
pub(super) fn is_read_last(key: &str) -> bool {
    key.eq_ignore_ascii_case("tags")
}

/// Whether the key can only be meant as a rule, so that a malformed value is an error.
pub(super) fn is_reserved(key: &str, value: &str) -> bool {
    match &*key.to_ascii_lowercase().replace('-', "_") {
        "at_most" | "at_least" | "exactly" | "minimize" => value != "false" && value != "null",
        "maximize" => value.starts_with('"'),
        "rules" | "per" | "needs" | "excludes" => value.starts_with(['{', '[']),
        "needs_column" | "excludes_column" => true,
        "slots" | "bins" => value.starts_with(['{', '[', '"']),
        _ => false,
    }
}

/// Why [`with_key`] refused a key that [`is_reserved`].
pub(super) fn complaint(rules: &Rules, key: &str, value: &str) -> String {
    let mut rules = rules.clone();
    for (inner, value) in
        pairs(value).into_iter().flatten().filter(|_| key.eq_ignore_ascii_case("rules"))
    {
        match with_key(rules.clone(), &inner, value) {
            Some(more) => rules = more,
            None => return complaint(&rules, &inner, value),
        }
    }
    if rules.objective.is_some() && with_key(Rules::new(), key, value).is_some() {
        return format!("{} is a second objective; keep one", quoted(key));
    }
    let shapes = r#""minimize": "cost", "at_most": {"size": 9}, "needs": {"a": "b"}, "bins": {"size": [9, 5]} or "per": {"team": [0, 2]}"#;
    format!("{} is not a rule that can be read; write one such as {shapes}", quoted(key))
}
