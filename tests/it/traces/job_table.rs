use serde_json::json;

use super::{assert_refused, column, read, try_read};
use crate::support::Folder;

const CLEAN: &str = "submit,queue,containers,memory,duration\n0,etl,2,1536,90.5\n3600,adhoc,1,2048,7200\n";

fn with_submits(first: &str, second: &str) -> String {
    CLEAN.replace("\n0,", &format!("\n\"{first}\",")).replace("\n3600,", &format!("\n\"{second}\","))
}

#[test]
fn a_row_is_an_app_of_like_containers() {
    let stage = json!({"count": 2, "resources": {"memory_mb": 1536, "vcores": 1}, "duration_ms": 90500});
    assert_eq!(
        read(CLEAN)[0],
        json!({"at_ms": 0, "event": "app_submit", "app": "job1", "queue": "etl", "stages": [stage]})
    );
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    for saved in [
        "sep=;\nJobs in March\n;;;;\nSubmit Time;QUEUE;Tasks;Memory (GB);Run time\n0;etl;2;1,5;90,5\n;;;;\n3 600;adhoc;1;2;7200\nTotal;;3;3,5;7290,5\n",
        "submit_ms\tqueue\tcontainers\tmemory\tduration\r0\tetl\t2\t1.5 GiB\t0:01:30.5\r3600000\tadhoc\t1\t2g\t2h",
        "note,submit,queue,containers,memory,duration\r\n\"a,\r\n\"\"b\"\"\",\"0\", etl ,2.0,\"1,536\",90.5\r\n,1h,adhoc,1,2048,7.2e3\r\n",
    ] {
        assert_eq!(read(saved), read(CLEAN), "{saved}");
    }
}

#[test]
fn dates_are_read_in_any_usual_spelling() {
    for (first, second) in [
        ("2024-02-29 23:30", "2024-03-01T00:30:00Z"),
        ("2024-03-01T12:00:00+02:00", "2024-03-01T05:30:00.000-05:30"),
        ("2/29/2024 11:30 PM", "3/1/2024 12:30 AM"),
        ("01/03/2024 00:00", "01/03/2024 01:00"),
        ("29.02.24 23:30", "01.03.24 00:30"),
        ("Thu, 29 Feb 2024 23:30", "March 1, 2024 0:30"),
        ("1709249400", "1709253000"),
    ] {
        let table = with_submits(first, second);
        let settings: &[_] = if first.starts_with("01/") { &["csv.day_first=true"] } else { &[] };
        assert_eq!(try_read(&[Folder::new().write("t", table)], settings).unwrap(), read(CLEAN), "{first}");
    }
}

#[test]
fn a_later_date_can_show_that_the_day_comes_first() {
    assert_eq!(column(&read(with_submits("12/03/2024", "13/03/2024")), "/at_ms"), json!([0, 86_400_000]));
}

#[test]
fn what_is_ambiguous_or_wrong_is_named() {
    for (table, parts) in [
        (with_submits("01/02/2024", "02/02/2024"), ["trace:2", "csv.day_first"]),
        (with_submits("2024-02-30", "2024-03-01"), ["trace:2", "no day `2024-02-30`"]),
        (with_submits("2024-03-01", "3600"), ["trace:3", "not a date"]),
        (with_submits("45352.25", "45352.5"), ["trace:2", "count of days"]),
        (CLEAN.replace("90.5", "1:30"), ["trace:2", "h:mm:ss"]),
        (CLEAN.replace(',', ";").replace("1536", "1.536"), ["trace:2", "ambiguous"]),
        (CLEAN.replace("90.5", "90,5"), ["trace:2", "6 columns"]),
        (CLEAN.replace("7200", "-1"), ["trace:3", "negative"]),
        (CLEAN.replace("etl", "\"etl"), ["trace:2", "quote"]),
        (CLEAN.replace("containers", "contianers"), ["trace:1", "did you mean `containers`?"]),
        (CLEAN.replace("memory", "size"), ["trace:1", "no column `memory`"]),
    ] {
        assert_refused(table, &parts);
    }
}

#[test]
fn leap_days_follow_the_calendar() {
    let table = |days: &[&str]| {
        days.iter().fold("submit,memory,duration\n".to_owned(), |text, day| text + day + ",1,1\n")
    };
    let events = read(table(&["1970-01-01", "2000-02-29", "2024-03-01", "2100-03-01"]));
    let days = [0u64, 11_016, 19_783, 47_541];
    assert_eq!(column(&events, "/at_ms"), json!(days.map(|days| days * 86_400_000)));
    for day in ["2023-02-29", "2100-02-29", "2024-04-31", "2024-13-01", "2024-00-10"] {
        assert_refused(table(&[day]), &["there is no day"]);
    }
}
