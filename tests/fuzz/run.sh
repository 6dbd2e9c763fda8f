#!/usr/bin/env bash
# run.sh [SECONDS [TARGET...]]: fuzzes each target for that long, under ASan and UBSan.
# Inputs gather in build/fuzz/inputs, and those that show a fault in build/fuzz/findings.
set -euo pipefail
cd "$(dirname "$0")/../.."

readonly ROOT=$PWD FOLDER=$PWD/build/fuzz DURATION=${1:-300}
if [[ ! $DURATION =~ ^[1-9][0-9]*$ ]]; then
    echo "Usage: ./dev fuzz [SECONDS [TARGET...]]" >&2
    exit 2
fi

build() {
    cmake -S . -B "$FOLDER" -G Ninja --log-level=WARNING -DRESULT_TESTS=ON \
        -DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS="-O1 -g1" \
        -DRESULT_SANITIZE=address,undefined,fuzzer-no-link >/dev/null
    cmake --build "$FOLDER" --target fuzzer replay
}

# The tests run the programs of `./dev build`, and seeds.py keeps what they give them.
make_seeds() {
    [[ ! -e $FOLDER/seeded ]] || return 0
    echo "fuzz: running the importers' tests, whose inputs are the seeds" >&2
    local target tests=(tests/e2e/test_{call_chains,csv_typed,inputs,memory_loads,perf_import,perf_export,trace_fields,vtune_result}.py) all
    all=$("$FOLDER/tests/replay")
    for target in $all; do
        [[ ! -f tests/e2e/test_$target.py ]] || tests+=("tests/e2e/test_$target.py")
    done
    env -u CI RESULT_SEEDS="$FOLDER/inputs" RESULT_TARGETS="$all" PYTHONPATH=tests/fuzz:tests/e2e \
        /usr/bin/python3 -B -m pytest -q -rN -p seeds --basetemp="$FOLDER/seed-tests" "${tests[@]}"
    touch "$FOLDER/seeded"
}

fuzz() {
    local target=$1 log=$FOLDER/$1.log folders=("inputs/$1")
    [[ ! -d $ROOT/tests/fuzz/findings/$target ]] || folders+=("$ROOT/tests/fuzz/findings/$target")
    mkdir -p "inputs/$target" "findings/$target"
    # ASan's usual quarantine would take a quarter of the memory that is allowed.
    if ASAN_OPTIONS=quarantine_size_mb=32 UBSAN_OPTIONS=print_stacktrace=1 nice -n 19 \
        tests/fuzzer --target="$target" -max_total_time="$DURATION" -rss_limit_mb=1024 \
        -timeout=10 -max_len=24576 -len_control=50 -print_final_stats=1 \
        -artifact_prefix="findings/$target/" "${folders[@]}" &>"$log"; then
        printf '%-14s %10d executions\n' "$target" "$(awk '/executed_units/ { print $2 }' "$log")"
    else
        printf '%-14s FAILED: see %s\n' "$target" "$log"
        return 1
    fi
}

build
make_seeds
cd "$FOLDER"
targets=("${@:2}")
((${#targets[@]})) || mapfile -t targets < <(tests/replay)
status=0
for target in "${targets[@]}"; do
    fuzz "$target" || status=1
done
((status == 0)) ||
    echo "fuzz: once a fault is mended, keep its input in tests/fuzz/findings/TARGET/" >&2
exit "$status"
