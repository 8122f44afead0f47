//! Damaged files are counted and named, stop nothing, and give no secret away.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use yarnsim::input::trace::{self, Census, Model};
use yarnsim::model::Catalog;

use super::made::{self, JOB_CONF_NAME, SECRET};
use super::{folder_of, inspected};

fn files() -> Vec<(&'static str, Vec<u8>)> {
    let spark = made::spark().into_bytes();
    vec![
        ("rm.log", made::log().into_bytes()),
        ("rm.log.1.gz", made::gzip(made::log().as_bytes())),
        ("a.jhist", made::job_binary()),
        ("b.jhist", made::job_json().into_bytes()),
        (JOB_CONF_NAME, made::job_conf().into_bytes()),
        ("events.zstd", made::zstd(&spark)),
        ("events.lz4", made::lz4(&spark)),
        ("events.snappy", made::snappy(&spark)),
        ("events.zip", made::zip(&[("events", &spark)])),
        ("events", spark),
    ]
}

#[test]
fn each_cut_file_is_named_and_the_others_are_read() {
    let cut: Vec<_> =
        files().into_iter().skip(1).map(|(name, bytes)| (name, bytes[..bytes.len() - 25].to_vec())).collect();
    let mut files: Vec<_> = cut.iter().map(|(name, bytes)| (*name, &bytes[..])).collect();
    files.extend([("empty.jhist", &b""[..]), ("apps.json", br#"{"apps": {"app": [{"id": "#)]);
    let log = made::log();
    let census = inspected(&[&files[..], &[("rm.log", log.as_bytes())]].concat());
    assert_eq!((&census["apps"], &census["skipped"]), (&3.into(), &files.len().into()), "{census}");
    for (name, _) in files {
        assert!(
            census["history"]["damaged"].to_string().contains(&format!("in/{name}:")),
            "{name}: {census}"
        );
    }
}

#[test]
fn a_damaged_file_among_those_named_stops_nothing() {
    let folder = folder_of(&[("a.jhist", &made::job_binary()), ("b.jhist", b"\0\xff")]);
    assert!(folder.succeeds("inspect in/a.jhist in/b.jhist").contains("in/b.jhist"));
}

#[test]
fn no_secret_reaches_the_trace_or_the_screen() {
    let mut files = files();
    files
        .push(("bad", made::spark().replace("\"Index\":1", &format!("\"Index\":\"{SECRET}\"")).into_bytes()));
    let folder = folder_of(&files.iter().map(|(name, bytes)| (*name, &bytes[..])).collect::<Vec<_>>());
    let output = folder.yarnsim("import in --out trace");
    assert!(output.stdout.contains("in/bad:7"), "{output:?}");
    assert_eq!(super::events_of(&folder.read("trace"), "app_submit").len(), 3);
    assert!(!format!("{output:?}{}", folder.read("trace")).contains(SECRET));
}

/// Whatever is made of a damaged file must be a trace that can be read again.
#[test]
fn every_reader_survives_seeded_damage() {
    let log = made::log();
    for (name, whole) in files() {
        let folder = folder_of(&[("main.log", if name == "rm.log" { b"" } else { log.as_bytes() })]);
        for seed in 0..120 {
            let (mut random, mut bytes) = (ChaCha8Rng::seed_from_u64(seed), whole.clone());
            for _ in 0..random.random_range(1..12) {
                let (at, length) = (random.random_range(0..bytes.len()), random.random_range(1..40));
                let digit = (at..bytes.len()).find(|at| bytes[*at].is_ascii_digit()).unwrap_or(at);
                match random.random_range(0..6) {
                    0 => bytes[at] = random.random(),
                    1 => drop(bytes.drain(at + 1..(at + 1 + length).min(bytes.len()))),
                    2 => bytes.extend_from_within(at..),
                    3 => drop(bytes.splice(digit..digit, vec![b'9'; length % 8])),
                    _ => bytes[digit] = b'0' + (length % 10) as u8,
                }
            }
            folder.write(&format!("in/{name}"), &bytes);
            let (catalog, mut text) = (Catalog::default(), Vec::new());
            let open = |path: &str| trace::open(&[folder.path(path)], None, &Model::default(), 0, &catalog);
            for event in open("in").unwrap_or_else(|error| panic!("{name}, seed {seed}: {error}")).events {
                trace::write_event(&mut text, &event.unwrap(), &catalog).unwrap();
            }
            folder.write("trace", text);
            let census = open("trace").and_then(|trace| Census::of(trace, &catalog));
            assert!(census.unwrap_or_else(|error| panic!("{name}, seed {seed}: {error}")).apps > 0);
        }
    }
}
