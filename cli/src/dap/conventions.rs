//! How an editor counts lines and columns, and how it writes paths.

use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::Deserialize;

/// The characters of a path that a URI escapes.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b':')
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

#[derive(Clone, Copy, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
enum PathFormat {
    Path,
    Uri,
}

/// What the `initialize` request says of them.
#[derive(Clone, Copy, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Conventions {
    lines_start_at1: bool,
    columns_start_at1: bool,
    path_format: PathFormat,
    pub supports_variable_type: bool,
}

impl Default for Conventions {
    fn default() -> Self {
        Self {
            lines_start_at1: true,
            columns_start_at1: true,
            path_format: PathFormat::Path,
            supports_variable_type: false,
        }
    }
}

impl Conventions {
    /// The editor's number for a line that is counted from 1.
    pub fn write_line(self, line: u32) -> u32 {
        line.saturating_sub((!self.lines_start_at1).into())
    }

    pub fn read_line(self, line: u32) -> u32 {
        line.saturating_add((!self.lines_start_at1).into())
    }

    pub fn first_column(self) -> u32 {
        self.columns_start_at1.into()
    }

    pub fn write_path(self, path: &Path) -> String {
        let text = path.to_string_lossy();
        if self.path_format == PathFormat::Path {
            return text.into();
        }
        let text = text.replace(std::path::MAIN_SEPARATOR, "/");
        let start = match text.as_bytes() {
            // A share names its host.
            [b'/', b'/', ..] if cfg!(windows) => "file:",
            [b'/', ..] => "file://",
            _ => "file:///",
        };
        format!("{start}{}", utf8_percent_encode(&text, ESCAPED))
    }
}

/// Reads a path or a `file:` URI, whichever the editor has said that it writes: a launch
/// configuration is typed by a person, who may write either.
pub(super) fn read_path(text: &str) -> PathBuf {
    let Some(rest) = text.strip_prefix("file://") else {
        return text.into();
    };
    let rest = percent_decode_str(rest).decode_utf8_lossy();
    let rest = rest
        .strip_prefix("localhost")
        .filter(|path| path.starts_with('/'))
        .unwrap_or(&rest);
    match rest.as_bytes() {
        [b'/', _, b':', ..] if cfg!(windows) => rest[1..].into(),
        [b'/', ..] => rest.into(),
        _ => format!("//{rest}").into(),
    }
}
