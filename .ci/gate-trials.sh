#!/usr/bin/env bash
# Measures how often `yarnsim check` raises a false alarm and how often it catches a real slow-down.
# It exits 1 on any false alarm or missed fix, or if it catches under 19 in 20 slowed runs.
#
#   .ci/gate-trials.sh [--write]      --write puts the counts in docs/gate.md
#
# RUNS, SLOWED_RUNS and FIX_RUNS set the numbers of runs, and PROFILE the Cargo profile.
# BUILT names a file in which to keep the patched build: if it exists, nothing is compiled.
set -euo pipefail
cd "$(dirname "$0")/.."
runs=${RUNS:-20} slowed_runs=${SLOWED_RUNS:-5} fix_runs=${FIX_RUNS:-1} profile=${PROFILE:-release}
scenarios=(yarn-1889 yarn-4690 yarn-6947 yarn-11968 aurora-1802)
fixes_off=(weights=fresh app-usage=copied queue-usage=recounted scan=all attribute-counts=rebuilt)
built=${CARGO_TARGET_DIR:-target}/${profile/#dev/debug}

scratch=$(mktemp -d)
trap '[[ -z ${load:-} ]] || kill "$load"; wait; rm -rf "$scratch"' EXIT
patched=${BUILT:-$scratch/patched} unchanged=$scratch/unchanged baseline=$scratch/baseline.json

# replace FILE OLD NEW, in the copy of the source
replace() {
    local file=$scratch/source/$1 text
    text=$(<"$file")
    [[ $text == *"$2"* ]] || { echo "the patch no longer fits $1" >&2; exit 2; }
    printf '%s\n' "${text//"$2"/"$3"}" >"$file"
}

# A copy of the source that spins in the call that its binary is named after.
build_patched() {
    mkdir -p "$scratch/source" "$scratch/target"
    git ls-files -z | tar --null -cT - | tar -xC "$scratch/source"
    [[ ! -d $built ]] || cp -a "$built" "$scratch/target/"
    replace src/engine/instruments.rs '|started| started.elapsed().as_nanos() as u64' \
        '|started| crate::slowed::heartbeat(self.kind, started)'
    replace src/engine/resource_manager.rs 'self.policy.notify(' 'crate::slowed::spin("notify", 5); self.policy.notify('
    replace src/engine/simulation.rs 'policy.timer(actions)' '{ crate::slowed::spin("timer", 5000); policy.timer(actions) }'
    cat >>"$scratch/source/src/lib.rs" <<'RUST'
mod slowed {
    use std::sync::LazyLock;
    use std::time::Instant;

    static CALL: LazyLock<String> =
        LazyLock::new(|| std::env::current_exe().unwrap().file_name().unwrap().to_str().unwrap().into());

    pub fn spin(call: &str, micros: u128) {
        if *CALL == call {
            let started = Instant::now();
            while started.elapsed().as_micros() < micros {}
        }
    }

    /// Heartbeats pay in lumps, since one reading of the clock can be more than 30% of one.
    pub fn heartbeat(kind: crate::model::OperationKind, started: Instant) -> u64 {
        thread_local!(static OWED_NS: std::cell::Cell<i64> = const { std::cell::Cell::new(0) });
        let latency_ns = started.elapsed().as_nanos() as i64;
        if kind != crate::model::OperationKind::Heartbeat || *CALL != "heartbeat" {
            return latency_ns as u64;
        }
        let (owed_ns, mut spun_ns) = (OWED_NS.get() + latency_ns * 3 / 10, 0);
        while owed_ns > 200 && spun_ns < owed_ns {
            spun_ns = started.elapsed().as_nanos() as i64 - latency_ns;
        }
        OWED_NS.set((owed_ns - spun_ns).max(-200));
        (latency_ns + spun_ns) as u64
    }

    pub fn prepare() {
        LazyLock::force(&CALL);
    }
}
RUST
    # Finding the binary's name allocates, which no counter may see.
    replace src/cli/mod.rs 'execute(CommandLine::parse()' 'crate::slowed::prepare(); execute(CommandLine::parse()'
    cargo build --quiet --locked --profile "$profile" \
        --manifest-path "$scratch/source/Cargo.toml" --target-dir "$scratch/target"
    cp "$scratch/target/${built##*/}/yarnsim" "$patched"
}

# The median and the range of the slow-downs that the gate measured for a check.
ratios() {
    sed -n "s/.* $1  *\([0-9.]*\) times.*/\1/p" "$scratch/said" | sort -n | awk '{ r[NR] = $1 } END {
        print NR ? r[int((NR + 1) / 2)] " (" r[1] " to " r[NR] ")" : "not timed" }'
}

# trial WHAT LATENCY_REFERENCE RUNS LEAST_FAILED MOST_FAILED BINARY "SCENARIO..." [FLAG...]
# The runs take the scenarios in turn. It prints a row of the table.
trial() {
    local what=$1 reference=$2 count=$3 least=$4 most=$5 binary=$6 failed=0 names run status
    read -ra names <<<"$7"
    shift 7
    : >"$scratch/said"
    for ((run = 0; run < count; run++)); do
        status=0
        "$binary" check "${names[run % ${#names[@]}]}" --baseline "$baseline" --require-latency "$@" \
            >>"$scratch/said" || status=$?
        ((status <= 1)) || exit 2
        failed=$((failed + status))
    done
    ((least <= failed && failed <= most)) || verdict=1
    echo "| $what | $reference | $failed of $count | $(ratios 'whole time') | $(ratios latency) |" |
        tee -a "$scratch/table"
}

[[ -e $patched ]] || build_patched
for name in unchanged heartbeat notify timer; do cp "$patched" "$scratch/$name"; done
"$unchanged" check "${scenarios[@]}" --baseline "$baseline" --update >/dev/null

while :; do :; done &
load=$!

verdict=0
printf '%s\n' '| build | reference | runs failed | whole time: median (range) | heartbeat: median (range) |' \
    '| --- | --- | --: | --: | --: |' | tee "$scratch/table"
trial unchanged yardstick "$runs" 0 0 "$unchanged" "${scenarios[*]}"
trial unchanged 'other build' "$runs" 0 0 "$unchanged" "${scenarios[*]}" --against "$unchanged"
for index in "${!scenarios[@]}"; do
    trial "${scenarios[index]}, \`${fixes_off[index]}\`" yardstick "$fix_runs" "$fix_runs" "$fix_runs" \
        "$unchanged" "${scenarios[index]}" --switch "${fixes_off[index]}"
done

# slowed CALL WHAT SCENARIO...
slowed() {
    local binary=$scratch/$1 what=$2 least=$(((slowed_runs * 19 + 19) / 20))
    shift 2
    # The slow-down must be one that no counter sees.
    "$binary" check "$@" --baseline "$baseline" --counters-only --tolerance 0% >/dev/null
    trial "$what" yardstick "$slowed_runs" "$least" "$slowed_runs" "$binary" "$*"
    trial "$what" 'other build' "$slowed_runs" "$least" "$slowed_runs" "$binary" "$*" --against "$unchanged"
}
slowed heartbeat 'heartbeats 30% slower' "${scenarios[@]}"
slowed notify '`notify` 5 µs slower' "${scenarios[@]}"
slowed timer '`timer` 5 ms slower' "${scenarios[@]:0:3}"

machine=$(sed -n '/latency_ratios/{n;s/ *"\(.*\)":.*/\1/p;q}' "$baseline")
printf '\nMeasured on %s cores of %s.\n' "$(nproc)" "$machine" | tee -a "$scratch/table"
if [[ ${1:-} == --write ]]; then
    sed -i -e "/^<!-- trials -->/r $scratch/table" -e '/^<!-- trials -->/,/^<!-- end -->/{/^<!--/!d}' docs/gate.md
fi
exit "$verdict"
