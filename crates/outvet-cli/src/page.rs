//! Self-contained pages of figures, bars and tables. They have no script, and whatever is put in them is text.

use std::fmt::Write;
use std::fs::{File, OpenOptions};
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};

use crate::input;
use crate::output::{Failure, inert};

#[derive(Clone, Copy)]
pub enum Tone {
    Good,
    Bad,
    Plain,
}

pub struct Bar {
    label: String,
    /// From 0 to 1.
    length: f64,
    caption: String,
    tone: Tone,
}

impl Bar {
    pub fn new(label: String, length: f64, caption: String, tone: Tone) -> Self {
        Self { label, length, caption, tone }
    }
}

/// Rounds down, so that 100% is shown only when `part` is the whole.
pub fn percent(part: u64, whole: u64) -> String {
    let Some(tenths) = (u128::from(part) * 1000).checked_div(whole.into()) else { return "n/a".to_owned() };
    format!("{}.{}%", tenths / 10, tenths % 10)
}

fn escape(text: &str) -> String {
    inert(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// Opened before the work, so that a bad path shows at once. It keeps the earlier page until there is a new one.
pub struct PageFile(File);

impl PageFile {
    pub fn open<'p>(path: &Path, in_use: impl IntoIterator<Item = &'p PathBuf>) -> Result<Self, Failure> {
        input::refuse_in_use(path, in_use)?;
        let file = OpenOptions::new().write(true).create(true).truncate(false).open(path);
        file.map(Self).map_err(Failure::io(format!("write {}", path.display())))
    }

    pub fn write(mut self, page: &str) -> Result<(), Failure> {
        let mut replace = || -> io::Result<()> {
            if self.0.metadata()?.is_file() {
                self.0.set_len(0)?;
            }
            self.0.write_all(page.as_bytes())
        };
        replace().map_err(Failure::io("write the page"))
    }
}

pub struct Page(String);

impl Page {
    pub fn new(title: &str) -> Self {
        Self(format!(
            "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <title>{title}</title>\n<style>\n{style}</style>\n<main><h1>{title}</h1>\n",
            title = escape(title),
            style = include_str!("page.css"),
        ))
    }

    /// What a reader has to know before trusting the figures.
    pub fn warning(&mut self, text: &str) {
        _ = writeln!(self.0, "<p class=\"warning\" role=\"alert\">{}</p>", escape(text));
    }

    pub fn heading(&mut self, text: &str) {
        _ = writeln!(self.0, "<h2>{}</h2>", escape(text));
    }

    /// Says how to read what follows.
    pub fn note(&mut self, text: &str) {
        _ = writeln!(self.0, "<p class=\"note\">{}</p>", escape(text));
    }

    /// Shows each figure under its label.
    pub fn figures(&mut self, figures: &[(&str, String)]) {
        self.0 += "<dl>";
        for (label, figure) in figures {
            _ = write!(self.0, "<div><dt>{}</dt><dd>{}</dd></div>", escape(label), escape(figure));
        }
        self.0 += "</dl>\n";
    }

    pub fn bars(&mut self, bars: impl IntoIterator<Item = Bar>) {
        self.0 += "<div class=\"bars\">\n";
        for Bar { label, length, caption, tone } in bars {
            let tone = match tone {
                Tone::Good => "good",
                Tone::Bad => "bad",
                Tone::Plain => "plain",
            };
            let width = 100.0 * length.clamp(0.0, 1.0);
            let bar = format!("<span class=\"track\"><i class=\"{tone}\" style=\"width:{width:.1}%\"></i></span>");
            _ = writeln!(self.0, "<span>{}</span>{bar}<span>{}</span>", escape(&label), escape(&caption));
        }
        self.0 += "</div>\n";
    }

    /// Each cell carries its heading, which a narrow screen shows beside it.
    pub fn table(&mut self, headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) {
        self.0 += "<div class=\"wide\"><table><tr>";
        for heading in headings {
            _ = write!(self.0, "<th>{}</th>", escape(heading));
        }
        for row in rows {
            self.0 += "</tr>\n<tr>";
            for (heading, cell) in headings.iter().zip(&row) {
                _ = write!(self.0, "<td data-heading=\"{}\">{}</td>", escape(heading), escape(cell));
            }
        }
        self.0 += "</tr></table></div>\n";
    }

    pub fn finish(self) -> String {
        self.0 + "</main></html>\n"
    }
}
