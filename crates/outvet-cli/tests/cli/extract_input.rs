//! Files and folders as documents.

use std::path::{Path, PathBuf};

use outvet_extract::input::{Inputs, ReadOptions, read_bytes};
use outvet_testkit::repository;

use crate::Scratch;

type Read = Vec<(String, Result<String, String>)>;

fn read_with(options: &ReadOptions, inputs: &[String], out: &str) -> Read {
    let inputs: Vec<PathBuf> = inputs.iter().map(PathBuf::from).collect();
    let found = Inputs::find(&inputs, options, Path::new(out)).unwrap();
    let read: Read = found.documents().map(|document| (document.id, document.content.map(|read| read.text))).collect();
    assert_eq!(found.count(), read.len());
    read
}

fn read_file(name: &str, content: impl AsRef<[u8]>) -> Read {
    let scratch = Scratch::new();
    read_with(&ReadOptions::default(), &[scratch.write(name, content)], "out")
}

/// Each expected document is its id, and its text, or `!` and words of its cause.
#[track_caller]
fn assert_documents(read: &Read, expected: &[(&str, &str)]) {
    assert_eq!(read.len(), expected.len(), "{read:#?}");
    for ((id, content), (expected_id, expected)) in read.iter().zip(expected) {
        assert_eq!(id, expected_id, "{read:#?}");
        match expected.strip_prefix('!') {
            Some(cause) => assert!(content.as_ref().is_err_and(|own| own.contains(cause)), "{id}: {content:?}"),
            None => assert_eq!(content.as_deref(), Ok(*expected), "{id}"),
        }
    }
}

fn folders(scratch: &Scratch, names: &[&str]) {
    for name in names {
        std::fs::create_dir_all(scratch.path(name)).unwrap();
    }
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[cfg(unix)]
#[test]
fn a_folder_is_read_in_order_and_each_bad_file_fails_alone() {
    let scratch = Scratch::new();
    folders(&scratch, &["b", "out", ".git"]);
    for name in ["b/2.TXT", "a.md", "out/results.jsonl", ".git/x.txt", ".DS_Store", "Thumbs.db", "c.docx", "d.png"] {
        scratch.write(name, "words");
    }
    scratch.write("e.txt", "");
    scratch.write("f.txt", b"caf\xe9");
    scratch.write("g.pdf", "%PDF-1.4 and no more");
    std::fs::File::create(scratch.path("h.txt")).unwrap().set_len(1 << 36).unwrap();
    std::os::unix::fs::symlink(scratch.path(""), scratch.path("b/loop")).unwrap();
    std::os::unix::fs::symlink(scratch.path("gone"), scratch.path("i.txt")).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(scratch.path("j.jsonl")).status().unwrap().success());
    scratch.write("k.jsonl", "\n");
    let expected = [
        ("a.md", "words"),
        ("b/2.TXT", "words"),
        ("c.docx", "!unknown kind"),
        ("d.png", "!not a PNG"),
        ("e.txt", "!empty"),
        ("f.txt", "!--encoding"),
        ("g.pdf", "!damaged"),
        ("h.txt", "!limit of 16 MiB"),
        ("i.txt", "!cannot be read"),
        ("j.jsonl", "!not a regular file"),
        ("k.jsonl", "!no rows"),
    ];
    assert_documents(&read_with(&ReadOptions::default(), &[scratch.path("")], &scratch.path("out")), &expected);
}

#[test]
fn inputs_with_the_same_file_names_go_by_their_paths() {
    let scratch = Scratch::new();
    folders(&scratch, &["jan", "feb", "other"]);
    let [january, february, _] = ["jan/a.txt", "feb/a.txt", "other/b.txt"].map(|name| scratch.write(name, name));
    let inputs = [scratch.path("jan"), scratch.path("feb"), scratch.path("other"), january.clone()];
    let expected = [(&*january, "jan/a.txt"), (&*february, "feb/a.txt"), ("b.txt", "other/b.txt")];
    assert_documents(&read_with(&ReadOptions::default(), &inputs, "out"), &expected);
}

#[test]
fn bad_usage_is_refused_before_anything_is_read() {
    let scratch = Scratch::new();
    let refusal = |input: &str, out: &str, encoding: Option<&str>| {
        let options = ReadOptions { encoding: encoding.map(str::to_owned), ..ReadOptions::default() };
        Inputs::find(&[scratch.path(input).into()], &options, Path::new(&scratch.path(out))).err().unwrap()
    };
    assert!(refusal("missing", "out", None).contains("cannot read"));
    assert!(refusal("", "out", None).contains("no files"));
    assert!(refusal("", "", None).contains("both an input"));
    assert!(refusal("", "out", Some("klingon")).contains("unknown encoding"));
}

#[test]
fn text_reads_the_same_however_it_was_saved() {
    for bytes in [b"\xef\xbb\xbf\xc2\xa59\r\nok".to_vec(), utf16("¥9\r\nok"), "¥9\rok".into()] {
        assert_documents(&read_file("a.txt", bytes), &[("a.txt", "¥9\nok")]);
    }
    let scratch = Scratch::new();
    let inputs =
        [scratch.write("a.txt", b"\x8d\x87\x8cv"), scratch.write("b.csv", b"id,text\n1,\x8d\x87\x8cv\n2,\x8d\n")];
    let options = ReadOptions { encoding: Some("CP932".to_owned()), ..ReadOptions::default() };
    let expected = [("a.txt", "合計"), ("1", "合計"), ("b.csv:3", "!not Shift_JIS")];
    assert_documents(&read_with(&options, &inputs, "out"), &expected);
}

#[test]
fn csv_reads_the_same_however_it_was_saved() {
    let clean = "id,text\na,\"two\nlines, \"\"quoted\"\"\"\nb,合計\n";
    let saved = [
        clean.into(),
        utf16(clean),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).into_bytes(),
        clean.replace('\n', "\r").into_bytes(),
        "Receipts, March\n\n ID ;Text \n;\na; \"two\nlines, \"\"quoted\"\"\"\n\nb; 合計;;".into(),
        "text\tid\n\"two\nlines, \"\"quoted\"\"\"\ta\ntext\tid\n合計\tb\n".into(),
    ];
    for bytes in saved {
        assert_documents(&read_file("a.CSV", bytes), &[("a", "two\nlines, \"quoted\""), ("b", "合計")]);
    }
}

#[test]
fn a_bad_row_fails_alone() {
    let rows = b"id,text\na,\"open\nb,fine\nc,\"Best\" pizza\nd,one,two\ne,\nb,again\n,no id\nf,\xff\ng,\"open\nh,last";
    let expected = [
        ("a.csv:2", "!not closed"),
        ("b", "fine"),
        ("c", "\"Best\" pizza"),
        ("a.csv:5", "!more cells"),
        ("e", "!empty"),
        ("a.csv:7", "!same id, `b`"),
        ("a.csv:8", "no id"),
        ("a.csv:9", "!--encoding"),
        ("a.csv:10", "!not closed"),
        ("h", "last"),
    ];
    assert_documents(&read_file("a.csv", rows), &expected);
    assert_documents(&read_file("a.csv", ""), &[("a.csv", "!empty")]);
    assert_documents(&read_file("a.csv", "id,body\n1,x\n"), &[("a.csv", "!--field")]);

    let long = format!(r#"{{"text": "{}"}}"#, "x".repeat(17 << 20));
    let rows = [
        r#"{"id": 12345678901234567890123, "text": "a"}"#,
        "",
        r#"{"Text": "b"}"#,
        r#"{"id": "c", "text": "#,
        r#"{"id": "d", "text": 4}"#,
        r#"{"id": "e"}"#,
        "[]",
        &long,
        r#"{"id": "a.jsonl:10", "text": "f"}"#,
        r#"{"text": "g"}"#,
    ];
    let expected = [
        ("12345678901234567890123", "a"),
        ("a.jsonl:3", "b"),
        ("a.jsonl:4", "!not JSON"),
        ("d", "!not a string"),
        ("e", "!--field"),
        ("a.jsonl:7", "!not a JSON object"),
        ("a.jsonl:8", "!limit of 16 MiB"),
        ("a.jsonl:10", "f"),
        ("a.jsonl:10+", "!same id"),
    ];
    assert_documents(&read_file("a.jsonl", rows.join("\r\n")), &expected);
}

#[test]
fn html_gives_what_a_reader_sees_with_a_line_for_each_row() {
    let words = "word ".repeat(100);
    let page = format!(
        "<title>Bill</title><style>p {{ color: red }}</style><script>if (a < b) write('<p>no')</script>\
         <h1>Brandt &amp; <b>Oka</b>for</h1><!-- no --><p>{words}<a href='/x'>end</a></p>\
         <table><tr><th>Item<th>Price\n<tr>\n<td><p>Drill<br>18 V</p></td> <td></td> <td><div>1,049.00</div></td></tr></table>\
         <ul><li><ruby>合計<rt>ごうけい</rt></ruby><br>9</ul><pre>a  b\nc</pre><template><p>no</template>"
    );
    let text =
        format!("Bill\n\nBrandt & Okafor\n\n{words}end\n\nItem\tPrice\nDrill 18 V\t\t1,049.00\n\n合計\n9\n\na  b\nc");
    assert_documents(&read_file("a.html", page), &[("a.html", &text)]);
    let form = "<del>10</del><ins>20</ins> $12<sup>99</sup><input value=77><input type=hidden value=no>\
                <input type=checkbox checked><select><option>A<option selected>B</select>";
    assert_documents(&read_file("a.html", form), &[("a.html", "~~10~~20 $12^99 77 [x]\nA\n[x] B")]);
    assert_documents(&read_file("a.html", "<div>".repeat(50_000) + "deep"), &[("a.html", "deep")]);
    assert_documents(&read_file("a.html", "<script>run()</script>"), &[("a.html", "!no text")]);
}

/// A PDF with these pages. `/L` is a Latin font, and `/H` and `/V` are Japanese ones, across and down.
fn pdf(pages: &[&str], trailer: &str) -> Vec<u8> {
    let japanese = |way: &str| {
        format!(
            "/{way} << /Type /Font /Subtype /Type0 /BaseFont /HeiseiMin-W3 /Encoding /UniJIS-UCS2-{way} \
             /DescendantFonts [<< /Type /Font /Subtype /CIDFontType0 /BaseFont /HeiseiMin-W3 /DW 1000 \
             /CIDSystemInfo << /Registry (Adobe) /Ordering (Japan1) /Supplement 2 >> /FontDescriptor << /Flags 6 >> >>] >>"
        )
    };
    let fonts =
        format!("/L << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> {} {}", japanese("H"), japanese("V"));
    let kids: String = (0..pages.len()).map(|page| format!("{} 0 R ", 3 + 2 * page)).collect();
    let mut objects = vec![
        "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
        format!("<< /Type /Pages /Kids [{kids}] /Count {} >>", pages.len()),
    ];
    for content in pages {
        let page = format!("/MediaBox [0 0 600 800] /Resources << /Font << {fonts} >> >>");
        objects.push(format!("<< /Type /Page /Parent 2 0 R {page} /Contents {} 0 R >>", objects.len() + 2));
        objects.push(format!("<< /Length {} >>\nstream\n{content}\nendstream", content.len()));
    }
    let mut file = "%PDF-1.4\n".to_owned();
    let mut table = format!("xref\n0 {}\n0000000000 65535 f \n", objects.len() + 1);
    for (index, object) in objects.iter().enumerate() {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{} 0 obj\n{object}\nendobj\n", index + 1);
    }
    let trailer = format!("trailer\n<< /Size {} /Root 1 0 R {trailer} >>", objects.len() + 1);
    format!("{file}{table}{trailer}\nstartxref\n{}\n%%EOF\n", file.len()).into_bytes()
}

fn shown(x: usize, y: usize, text: &str) -> String {
    format!("BT /L 10 Tf {x} {y} Td ({text}) Tj ET\n")
}

fn pdf_text(page: &str) -> String {
    let read = read_bytes("a.pdf", pdf(&[page], ""), None).unwrap();
    assert!(read.attachment.is_none());
    read.text
}

#[test]
fn a_pdf_is_read_in_lines_whatever_the_order_of_drawing() {
    let example = std::fs::read(repository("examples/receipts/documents/bookshop.pdf")).unwrap();
    let text = read_bytes("a.pdf", example, None).unwrap().text;
    assert!(text.starts_with("Juniper Lane Books\n") && text.contains("\n\nTOTAL  28.50\n"), "{text}");

    let by_column = [shown(300, 700, "7.60"), shown(300, 688, "1.15"), shown(50, 700, "Tea"), shown(50, 688, "Tax")];
    assert_eq!(pdf_text(&by_column.concat()), "Tea  7.60\nTax  1.15\n");
    assert_eq!(pdf_text("BT /L 10 Tf 50 700 Td [(A) 60 (ll) -300 (du) -20 (e)] TJ ET"), "All due\n");
    assert_eq!(pdf_text(&(shown(50, 700, "Bill") + &shown(50, 700, "Bill"))), "Bill\n");
    assert_eq!(pdf_text("BT /L 10 Tf 0 1 -1 0 50 50 Tm (on its) Tj 0 -12 Td (side) Tj ET"), "on its\nside\n");

    let line = |name: &str, row: usize| format!("This is line {row} of the running text on the {name}");
    let column = |x, name| (0..6).map(|row| shown(x, 700 - 12 * row, &line(name, row))).collect::<String>();
    let lines = |name| (0..6).map(|row| line(name, row) + "\n").collect::<String>();
    assert_eq!(pdf_text(&(column(50, "left") + &column(320, "right"))), lines("left") + "\n" + &lines("right"));
}

#[test]
fn japanese_in_a_pdf_is_read_across_and_down() {
    assert_eq!(pdf_text("BT /H 10 Tf 2 Tc 50 700 Td <54088A08> Tj 100 0 Td <51865186> Tj ET"), "合計  円円\n");
    assert_eq!(pdf_text("BT /V 10 Tf 500 700 Td <54088A08> Tj -15 0 Td <51865186> Tj ET"), "合計\n円円\n");
}

#[test]
fn what_cannot_be_read_as_text_goes_to_the_model_as_an_attachment() {
    let scan = "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q\n";
    let words = shown(50, 700, "Page one");
    let read = |pages: &[&str]| {
        let read = read_bytes("a.pdf", pdf(pages, ""), None).unwrap();
        (read.text, read.attachment.map(|attachment| attachment.media_type))
    };
    let attached = Some("application/pdf".to_owned());
    assert_eq!(read(&[scan]), (String::new(), attached.clone()));
    assert_eq!(read(&[&words, scan]), ("Page one\n".to_owned(), attached.clone()));
    assert_eq!(read(&[&(scan.to_owned() + &words)]), ("Page one\n".to_owned(), attached));
    assert_eq!(read(&[&words, ""]), ("Page one\n".to_owned(), None));
    let image = read_bytes("a.jpg", b"\x89PNG\r\n".to_vec(), None).unwrap();
    assert_eq!(image.attachment.unwrap().media_type, "image/png");
}

#[test]
fn a_pdf_that_is_encrypted_or_blank_says_so() {
    let hash = "ab".repeat(32);
    let lock = format!("/ID [<00> <00>] /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{hash}> /U <{hash}> >>");
    assert_documents(&read_file("a.pdf", pdf(&[&shown(50, 700, "x")], &lock)), &[("a.pdf", "!encrypted")]);
    assert_documents(&read_file("a.pdf", pdf(&[""], "")), &[("a.pdf", "!no text")]);
}
