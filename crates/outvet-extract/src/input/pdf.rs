//! The text of a PDF. If a page cannot be read as text, the model gets the file itself as well.

use std::panic::catch_unwind;
use std::sync::Arc;

use hayro_interpret::font::{Glyph, GlyphRun};
use hayro_interpret::hayro_cmap::{BfString, WritingMode};
use hayro_interpret::hayro_syntax::{LoadPdfError, Pdf};
use hayro_interpret::kurbo::{Affine, BezPath, Point, Rect, Vec2};
use hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps, InterpreterCache,
    InterpreterSettings, SoftMask, TransformExt, interpret_page,
};
use outvet::Attachment;

use super::file::{LONGEST_TEXT, too_large};
use super::pdf_layout::{self, Letter};
use crate::record::Text;

/// A glyph is drawn on a grid of this many units to the font's size.
const EM: f64 = 1000.0;
const MOST_LETTERS_ON_A_PAGE: usize = 1_000_000;
/// A scanner or a fax may stamp this many letters on a scan.
const LONGEST_STAMP: usize = 200;
/// A page without text that has more strokes than this may hold letters that are drawn as shapes.
const MOST_STROKES_OF_A_BLANK_PAGE: usize = 50;

pub(super) fn read(bytes: Vec<u8>) -> Result<Text, String> {
    let bytes = Arc::new(bytes);
    let (text, has_scan) = catch_unwind(|| read_pages(bytes.clone())).unwrap_or_else(|_| Err(damaged()))?;
    Ok(Text { text, attachment: has_scan.then(|| Attachment::from_bytes("application/pdf", &bytes)) })
}

fn damaged() -> String {
    "the file is not a PDF, or is damaged".to_owned()
}

/// The text, and whether some page shows more than that.
fn read_pages(bytes: Arc<Vec<u8>>) -> Result<(String, bool), String> {
    let pdf = Pdf::new(bytes).map_err(|error| match error {
        LoadPdfError::Decryption(_) => "the PDF is encrypted; save a copy without its password".to_owned(),
        LoadPdfError::Invalid => damaged(),
    })?;
    let cache = InterpreterCache::new();
    let mut text = String::new();
    let mut has_scan = false;
    for page in pdf.pages().iter() {
        let (width, height) = page.render_dimensions();
        let paper = Rect::new(0.0, 0.0, width.into(), height.into());
        let from_top_left = page.initial_transform(true).to_kurbo();
        let mut context = Context::new(from_top_left, paper, &cache, pdf.xref(), InterpreterSettings::default());
        let mut drawn = Drawn::default();
        interpret_page(page, &mut context, &mut drawn);
        if drawn.letters.len() > MOST_LETTERS_ON_A_PAGE {
            return Err(format!("a page has more than the limit of {MOST_LETTERS_ON_A_PAGE} letters"));
        }
        has_scan |= drawn.is_scan(paper.area());
        if !drawn.is_illegible() {
            let lines = pdf_layout::text(drawn.letters);
            if !text.is_empty() && !lines.is_empty() {
                text.push('\n');
            }
            text += &lines;
        }
        if text.len() > LONGEST_TEXT {
            return Err(too_large("file's text", LONGEST_TEXT));
        }
    }
    Ok((text, has_scan))
}

/// What one page draws.
#[derive(Default)]
struct Drawn {
    letters: Vec<Letter>,
    /// Of the letters, those that are not spaces.
    printed: usize,
    /// Of those, the ones whose font does not say what they mean.
    unknown: usize,
    image_area: f64,
    strokes: usize,
}

impl Drawn {
    fn is_illegible(&self) -> bool {
        self.unknown * 10 > self.printed
    }

    fn is_scan(&self, paper_area: f64) -> bool {
        let has_only_pictures =
            self.printed == 0 && (self.image_area > 0.0 || self.strokes > MOST_STROKES_OF_A_BLANK_PAGE);
        let is_stamped_scan = self.printed <= LONGEST_STAMP && self.image_area > paper_area / 4.0;
        has_only_pictures || is_stamped_scan || self.is_illegible()
    }
}

impl<'a> Device<'a> for Drawn {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, _: &DrawMode) {
        for glyph in run.glyphs() {
            if self.letters.len() > MOST_LETTERS_ON_A_PAGE {
                return;
            }
            let text = match glyph.as_unicode() {
                Some(BfString::Char(c)) => c.to_string(),
                Some(BfString::String(text)) => text,
                None => '\u{fffd}'.to_string(),
            };
            let text = text.replace(|c: char| c.is_control() && !c.is_whitespace(), "\u{fffd}");
            self.printed += usize::from(!text.trim().is_empty());
            self.unknown += usize::from(text.contains('\u{fffd}'));
            let width = match &**glyph {
                Glyph::Outline(outline) => outline.advance_width(),
                Glyph::Type3(drawing) => drawing.advance_width(),
            };
            let width = width.map_or(EM / 2.0, f64::from);
            let transform = props.transform * glyph.transform();
            self.letters.push(letter(text, transform, width, run.writing_mode() == WritingMode::Vertical));
        }
    }

    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        self.image_area += props.transform.determinant().abs() * f64::from(image.width()) * f64::from(image.height());
    }

    fn draw_path(&mut self, path: &BezPath, _: DrawProps<'a>, _: &DrawMode) {
        self.strokes += path.elements().len();
    }

    fn push_clip_path(&mut self, _: &ClipPath) {}

    fn pop_clip(&mut self) {}

    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask<'a>>, _: BlendMode, _: bool, _: bool) {}

    fn pop_transparency_group(&mut self) {}
}

fn letter(text: String, transform: Affine, width: f64, is_vertical: bool) -> Letter {
    let origin = transform * Point::ZERO;
    let step = |x: f64, y: f64| transform * Point::new(x, y) - origin;
    let size = step(0.0, EM).length();
    let direction: Vec2 = if is_vertical { step(0.0, -EM) } else { step(EM, 0.0) };
    let advance = if is_vertical { size } else { step(width, 0.0).length() };
    // The middle of a glyph is what lines up in vertical writing.
    let origin = if is_vertical { origin + step(width / 2.0, 0.0) } else { origin };
    let (turns, x, y) = match (direction.x.abs() >= direction.y.abs(), direction.x + direction.y >= 0.0) {
        (true, true) => (0, origin.x, origin.y),
        (false, true) => (1, origin.y, -origin.x),
        (true, false) => (2, -origin.x, -origin.y),
        (false, false) => (3, -origin.y, origin.x),
    };
    Letter { text, turns, x, y, advance, size }
}
