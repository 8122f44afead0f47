use serde_json::{Value, json};

use super::{sample, samples};
use crate::support::Folder;

fn inspect(folder: &Folder, words: &str) -> Value {
    serde_json::from_str(&folder.succeeds(&format!("inspect --json {words}"))).unwrap()
}

#[test]
fn inspect_counts_a_trace_and_places_what_it_skips() {
    let folder = Folder::new();
    let seen = inspect(&folder, "@/traces/rumen-jobs.json");
    let counts = ["format", "apps", "tasks", "task_seconds", "nodes", "skipped"].map(|key| seen[key].clone());
    assert_eq!(json!(counts), json!(["rumen", 2, 4, 70.0, 3, 1]));
    let screen = folder.succeeds("inspect @/traces/parallel.swf");
    assert!(screen.contains("1 x job with no run time") && screen.contains("parallel.swf:8"), "{screen}");
}

#[test]
fn converting_loses_nothing() {
    let folder = Folder::new();
    for (path, out) in samples().iter().zip(["e.jsonl", "e.gz", "e.zst"].iter().cycle()) {
        let name = format!("@/traces/{}", path.file_name().unwrap().display());
        folder.succeeds(&format!("convert {name} --force --out {out}"));
        assert_eq!(folder.succeeds(&format!("convert {out}")), folder.succeeds(&format!("convert {name}")));
    }
}

#[test]
fn convert_neither_overwrites_unasked_nor_leaves_a_part() {
    let folder = Folder::new();
    folder.write("kept", "mine");
    folder.write("cut", sample("events.jsonl") + "{");
    folder.refuses("convert @/traces/swim.tsv --out kept", &["kept", "--force"]);
    folder.refuses("convert cut --out kept --force", &["cut:9"]);
    folder.refuses("convert cut --out new", &["cut:9"]);
    folder.refuses("convert cut --out ./cut --force", &["one of the files"]);
    assert_eq!(folder.read("kept"), "mine");
    assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 2);
}

#[test]
fn a_wrong_model_or_format_is_explained() {
    let folder = Folder::new();
    folder.refuses("inspect @/traces/swim.tsv --model swim.blok=1g", &["did you mean `block`?"]);
    folder.refuses("inspect @/traces/swim.tsv --model swim.block=0", &["swim.block", "above zero"]);
    folder.refuses("inspect @/traces/swim.tsv --model swim.block.size=1", &["in `swim.block`: expected MB"]);
    folder.refuses("inspect @/traces/swim.tsv --format swf", &["swim.tsv", "18 numbers"]);
    let seen = inspect(&folder, "@/traces/sls-nodes.json --model sls.node.resources.yarn.io/gpu=2");
    assert_eq!(seen["capacity_at_start"]["yarn.io/gpu"], 8);
    let seen = inspect(&folder, "@/traces/swim.tsv --model swim.master.resources.yarn.io/gpu=2");
    assert_eq!(seen["largest_container"]["yarn.io/gpu"], 2);
    assert_eq!(inspect(&folder, "@/traces/swim.tsv --model swim.master=null")["masters"], 0);
}

#[test]
fn every_sample_runs_to_its_end() {
    let folder = Folder::new();
    for (index, path) in samples().iter().enumerate() {
        let name = format!("@/traces/{}", path.file_name().unwrap().display());
        let seen = inspect(&folder, &name);
        if seen["apps"] != 0 {
            let nodes = if seen["nodes"] == 0 { "--nodes 4" } else { "" };
            folder.succeeds(&format!("run --trace {name} {nodes} --out {index}"));
            let apps = &folder.json(&format!("{index}/summary.json"))["apps"];
            let ended: u64 =
                ["finished", "killed", "expired"].iter().flat_map(|fate| apps[fate].as_u64()).sum();
            assert_eq!(ended, seen["apps"], "{name}");
        }
    }
}
