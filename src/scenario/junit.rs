//! The report that CI servers read.

use std::fmt::{self, Write};
use std::path::Path;

use super::outcome::{Tally, Tested, Verdict};
use super::report::explain;
use crate::error::Result;
use crate::host::output::write_whole;
use crate::text::short_path;

/// Writes JUnit XML with a `testsuite` for each spec file. Makes the file's folder too, if it is missing.
pub(crate) fn write_junit(path: &Path, tests: &[Tested]) -> Result<()> {
    let mut xml = String::new();
    let _ = write_suites(&mut xml, tests);
    write_whole(path, xml.as_bytes())
}

fn write_suites(xml: &mut String, tests: &[Tested]) -> fmt::Result {
    writeln!(xml, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(xml, r#"<testsuites name="sinew" {}>"#, totals(tests))?;
    for tests in tests.chunk_by(|a, b| a.file == b.file) {
        let file = attribute(&short_path(&tests[0].file).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"));
        writeln!(xml, r#"  <testsuite name="{file}" {}>"#, totals(tests))?;
        tests.iter().try_for_each(|test| write_case(xml, &file, test))?;
        writeln!(xml, "  </testsuite>")?;
    }
    writeln!(xml, "</testsuites>")
}

fn write_case(xml: &mut String, file: &str, test: &Tested) -> fmt::Result {
    let (name, time) = (attribute(&test.name), test.outcome.duration.as_secs_f64());
    let line = test.line.map(|line| format!(r#" line="{line}""#)).unwrap_or_default();
    writeln!(xml, r#"    <testcase name="{name}" classname="{file}" file="{file}"{line} time="{time:.6}">"#)?;
    match &test.outcome.verdict {
        Verdict::Passed => {}
        Verdict::Pending(reason) => writeln!(xml, r#"      <skipped message="{}"/>"#, attribute(reason))?,
        Verdict::Failed(failures) => {
            let message = failures.first().map(|failure| attribute(&failure.error.to_string())).unwrap_or_default();
            writeln!(xml, r#"      <failure message="{message}">{}</failure>"#, escaped(&explain(failures)))?;
        }
    }
    if !test.outcome.output.text.is_empty() {
        writeln!(xml, "      <system-out>{}</system-out>", escaped(&test.outcome.output.text))?;
    }
    writeln!(xml, "    </testcase>")
}

fn totals(tests: &[Tested]) -> String {
    let (Tally { failed, pending, .. }, count) = (Tally::of(tests), tests.len());
    let time = tests.iter().map(|test| test.outcome.duration).sum::<std::time::Duration>().as_secs_f64();
    format!(r#"tests="{count}" failures="{failed}" errors="0" skipped="{pending}" time="{time:.6}""#)
}

/// Characters that XML can't hold in any form are spelled out.
fn escaped(text: &str) -> String {
    let mut xml = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter {
            '&' => xml += "&amp;",
            '<' => xml += "&lt;",
            '>' => xml += "&gt;",
            '"' => xml += "&quot;",
            '\r' => xml += "&#13;",
            '\n' | '\t' => xml.push(letter),
            _ if letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}') => {
                xml.extend(letter.escape_unicode())
            }
            _ => xml.push(letter),
        }
    }
    xml
}

/// Parsers turn bare newlines and tabs in an attribute into spaces.
fn attribute(text: &str) -> String {
    escaped(text).replace('\n', "&#10;").replace('\t', "&#9;")
}
