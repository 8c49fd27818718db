//! Words the fix that a reading error suggests as command-line flags.

use std::ffi::OsString;
use std::sync::OnceLock;

use crate::formats::{Advisor, Setting};

/// The command's arguments, kept so that an error can show the corrected command line.
static TYPED: OnceLock<Vec<String>> = OnceLock::new();

pub fn remember(arguments: &[OsString]) {
    TYPED.get_or_init(|| {
        arguments.iter().skip(1).map(|word| word.to_string_lossy().into_owned()).collect()
    });
}

#[derive(Debug)]
pub struct InFlags;

fn flag(setting: &Setting) -> String {
    format!("--{}", setting.method.trim_end_matches("_mark").replace('_', "-"))
}

fn shell_line(words: impl Iterator<Item = String>) -> String {
    let quote = |word: String| shlex::try_quote(&word).map_or(word.clone(), Into::into);
    Vec::from_iter(words.map(quote)).join(" ")
}

fn words(settings: &[Setting]) -> impl Iterator<Item = String> {
    settings.iter().flat_map(|setting| [flag(setting), setting.word.clone()])
}

impl Advisor for InFlags {
    fn spell(&self, settings: &[Setting]) -> String {
        shell_line(words(settings))
    }

    fn retry(&self, settings: &[Setting]) -> String {
        let (mut typed, mut kept) =
            (TYPED.get().into_iter().flatten(), vec!["haversack".to_owned()]);
        while let Some(word) = typed.next() {
            let (name, argument) = word
                .split_once('=')
                .map_or((&**word, None), |(name, argument)| (name, Some(argument)));
            match settings
                .iter()
                .any(|it| flag(it) == name && !it.is_rule() && it.method != "ignore")
            {
                true if argument.is_none() => _ = typed.next(),
                true => {}
                false => kept.push(word.clone()),
            }
        }
        shell_line(kept.into_iter().chain(words(settings)))
    }

    fn capacity_setting(&self) -> &'static str {
        "--capacity"
    }

    fn rules_reader(&self) -> &'static str {
        "solve, check, plan, or sweep with --over"
    }
}
