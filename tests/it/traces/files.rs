//! What holds for files of any format.

use std::collections::HashSet;
use std::io::Write;

use proptest::prelude::*;
use serde_json::json;
use yarnsim::input::trace::{self, Model};
use yarnsim::model::{Catalog, EventKind, limits};

use super::{assert_refused, column, read, sample, samples, try_read};
use crate::support::{Folder, seeded};

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn compression_encoding_and_line_ends_change_nothing() {
    for path in samples() {
        let text = std::fs::read_to_string(&path).unwrap();
        let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let windows = format!("\u{feff}\r\n{}\r\n", text.replace('\n', "\r\n")).into_bytes();
        let zstd = zstd::encode_all(text.as_bytes(), 1).unwrap();
        for saved in [gzip(text.as_bytes()), zstd, utf16, windows, text.replace('\n', "\r").into_bytes()] {
            assert_eq!(read(saved), read(&text), "{}", path.display());
        }
    }
}

#[test]
fn a_truncated_file_is_an_error() {
    for path in samples() {
        let text = std::fs::read(&path).unwrap();
        let last_line = text.trim_ascii_end().rsplit(|byte| *byte == b'\n').next().unwrap().len();
        assert_refused(&text[..text.len() - 2 - last_line / 2], &["trace:", "cut short"]);
        for packed in [gzip(&text), zstd::encode_all(&text[..], 1).unwrap()] {
            assert_refused(&packed[..packed.len() - 3], &["cannot be read to its end"]);
        }
    }
}

#[test]
fn a_damaged_first_row_is_not_taken_for_a_title() {
    assert_refused(sample("swim.tsv").replacen("1048576", "n/a", 1), &["trace:1", "`n/a` is not a number"]);
}

#[test]
fn what_is_no_trace_is_called_by_its_name() {
    assert_refused("", &["empty"]);
    assert_refused("<configuration/>", &["XML", "--conf"]);
    assert_refused(b"submit,memory,duration\n1,2,3\n\0", &["trace:3", "UTF-8"]);
    assert_refused("some words\n", &["any known format"]);
}

#[test]
fn an_endless_line_or_nesting_is_refused() {
    assert_refused(
        sample("swim.tsv") + &"x".repeat(limits::LINE_BYTES + (1 << 20)),
        &["trace:6", "limit of 16 MiB"],
    );
    let nested = |depth| r#"{"name": "n", "children": ["#.repeat(depth);
    assert_refused(nested(10_000), &["cut short"]);
    for depth in [100, 10_000] {
        assert_refused(nested(depth) + &"]}".repeat(depth), &["nested more than"]);
    }
}

#[test]
fn records_and_characters_may_straddle_the_readers_chunks() {
    let job = |index| {
        format!(
            r#"{{"job.id": "é€{index}", "job.start.ms": {index}, "job.tasks": [{{"duration.ms": 1.5e3}}]}}"#
        )
    };
    let jobs: Vec<_> = (0..2500).map(job).collect();
    let listed = read(format!("[{}] /* done */", jobs.join(",")));
    assert_eq!((listed.len(), &listed[2499]["app"]), (2500, &json!("é€2499")));
    assert_refused(jobs.join("\n") + "\n{\"job.id\": ]", &["trace:2501:"]);
}

#[test]
fn files_on_one_calendar_keep_their_offsets() {
    let folder = Folder::new();
    let table =
        |name, submit| folder.write(name, format!("id,submit,memory,duration\n{name},{submit},1,1\n"));
    let events =
        try_read(&[table("a", "2024-01-01 00:01"), table("b", "2024-01-01 00:00"), table("c", "5")], &[])
            .unwrap();
    assert_eq!(
        (column(&events, "/app"), column(&events, "/at_ms")),
        (json!(["b", "c", "a"]), json!([0, 5000, 60000]))
    );
}

proptest! {
    #![proptest_config(seeded(8))]

    /// The longer files are past what is read once and kept.
    #[test]
    fn rows_come_out_sorted_stably_and_with_distinct_names(
        rows in prop_oneof![1..50usize, 8300..9000usize],
        disorder in prop_oneof![Just(1u64), 2..40u64, Just(100_000u64)],
        ids in 1..20_000usize,
    ) {
        let at_s = |row: usize| row as u64 / 3 + (row as u64).pow(2) * 7919 % disorder;
        let text: String = (0..rows).map(|row| format!("j{}\t{}\t0\t0\t0\t0\n", row % ids, at_s(row))).collect();
        let folder = Folder::new();
        let trace = trace::open(&[folder.write("t", text)], None, &Model::default(), 0, &Catalog::default()).unwrap();
        let mut expected: Vec<_> = (0..rows).map(|row| (at_s(row) * 1000, row as u64 + 1)).collect();
        expected.sort_unstable();
        prop_assert_eq!(trace.last_ms, expected.last().map(|(at_ms, _)| *at_ms));
        let (mut found, mut names) = (Vec::new(), HashSet::new());
        for event in trace.events.map(Result::unwrap) {
            found.push((event.at_ms, event.origin.line));
            prop_assert!(matches!(event.kind, EventKind::AppSubmit(app) if names.insert(app.name.clone())));
        }
        prop_assert_eq!(found, expected);
    }
}
