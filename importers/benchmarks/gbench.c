/* The JSON of Google Benchmark: a list of entries, each a repetition of a benchmark, or a statistic
 * of its repetitions. Times are those of one iteration. */
#include "format_support/importer.h"

#include "format_support/text/records.h"
#include "importers/benchmarks/suite.h"

RES_DECLARE_IMPORTER(gbench);

enum { DECIMALS = 6, MOST_COUNTERS_NAMED = 8 };

static const char *const time_keys[] = {"real_time", "cpu_time"};

typedef struct entry {
    const char *name;
    const char *run_name;
    const char *run_type;
    const char *aggregate;
    const char *unit;
    const char *message;
    int64_t family;
    res_number times[RES_COUNT_OF(time_keys)]; /* without a suffix where the entry has none */
    bool has_failed;
    bool is_skipped;
} entry;

/* Entries that were left out for one cause. */
typedef struct omission {
    size_t count;
    const char *example;
} omission;

typedef struct reader {
    res_suite suite;
    const char *executable;
    res_arena scratch;
    res_pool counters;
    omission failed;
    omission skipped;
} reader;

static void reader_deinit(reader *r)
{
    res_suite_deinit(&r->suite);
    res_arena_deinit(&r->scratch);
    res_pool_deinit(&r->counters);
}

bool res_gbench_recognise(const res_input *input)
{
    return res_json_has_sign(input, (const char *[]){"context/mhz_per_cpu", "benchmarks/real_time",
                                                     "benchmarks/run_type", NULL});
}

static void read_context(reader *r, res_json_reader *json)
{
    res_run_info *info = &r->suite.info;
    RES_JSON_EACH(json, RES_JSON_OBJECT) {
        if (res_json_key_is(json, "date")) {
            res_suite_read_start(&r->suite, json);
        } else if (res_json_key_is(json, "host_name")) {
            info->host = res_json_keep_string(json, &r->suite.texts);
        } else if (res_json_key_is(json, "num_cpus")) {
            int64_t count = res_json_integer(json);
            info->cpu_count = count > 0 && count <= UINT32_MAX ? (uint32_t)count : 0;
        } else if (res_json_key_is(json, "executable")) {
            r->executable = res_json_keep_string(json, &r->suite.texts);
            info->command = &r->executable;
            info->command_count = 1;
        }
    }
}

static void read_text_member(reader *r, res_json_reader *json, entry *e)
{
    const struct {
        const char *key;
        const char **text;
    } members[] = {{"name", &e->name},           {"run_name", &e->run_name},
                   {"run_type", &e->run_type},   {"aggregate_name", &e->aggregate},
                   {"time_unit", &e->unit},      {"error_message", &e->message},
                   {"skip_message", &e->message}};
    for (size_t i = 0; i < RES_COUNT_OF(members); i++) {
        if (res_json_key_is(json, members[i].key))
            *members[i].text = res_json_keep_string(json, &r->scratch);
    }
}

static res_status read_number_member(reader *r, res_json_reader *json, entry *e, res_error *err)
{
    const char *key = res_json_last_key(json);
    for (size_t i = 0; i < RES_COUNT_OF(time_keys); i++) {
        if (res_text_equals(key, time_keys[i])) {
            e->times[i] = res_json_number(json);
            return json->status;
        }
    }
    if (res_text_equals(key, "family_index"))
        e->family = res_json_integer(json);
    else if (!res_name_is(key, "per family instance index|repetitions|repetition index|threads|"
                               "iterations|cpu coefficient|real coefficient|rms"))
        return res_pool_intern_text(&r->counters, &key, err);
    return json->status;
}

/* Before "run_type" came, only its name's ending told a statistic from a repetition. */
static void detect_old_aggregate(const reader *r, entry *e)
{
    char *ending = strrchr(e->name, '_');
    if (!ending || !res_name_is(ending + 1, "mean|median|stddev|bigo|rms"))
        return;
    /* A median follows the repetitions or the mean; by itself, it is what a benchmark computes. */
    uint32_t id;
    if (res_name_is(ending + 1, "median|stddev") &&
        !res_pool_find(&r->suite.names, e->name, (size_t)(ending - e->name), &id))
        return;
    *ending = '\0';
    e->run_type = "aggregate";
    e->aggregate = ending + 1;
}

static res_status omit(reader *r, omission *from, const entry *e, res_error *err)
{
    if (!from->count++)
        from->example = res_arena_printf(&r->suite.texts, "%s: %s", e->name, e->message);
    return from->example ? RES_OK : res_fail_memory(err);
}

static res_status add_times(reader *r, res_json_reader *json, const entry *e, bool is_mean,
                            res_error *err)
{
    res_suite_value value = {.is_mean = is_mean};
    RES_TRY(res_suite_find_row(&r->suite, *e->run_name ? e->run_name : e->name, e->family,
                               &value.row, err));
    for (size_t i = 0; i < RES_COUNT_OF(time_keys); i++) {
        res_suite_metric metric = {time_keys[i], "nanoseconds", DECIMALS};
        value.number = e->times[i];
        if (!value.number.suffix)
            continue;
        value.number.suffix = e->unit;
        if (!res_number_convert(&value.number, metric.unit))
            res_json_fail(json, RES_E_UNSUPPORTED, "unknown \"time_unit\" %s", e->unit);
        value.number.suffix = "";
        RES_TRY(res_suite_find_metric(&r->suite, json, metric, &value.metric));
        RES_TRY(res_vec_push(&r->suite.values, value, err));
    }
    return RES_OK;
}

static res_status read_entry(reader *r, res_json_reader *json, res_error *err)
{
    entry e = {"", "", "", "", "ns", ""};
    res_arena_reset(&r->scratch);
    RES_JSON_EACH(json, RES_JSON_OBJECT) {
        if (json->token.kind == RES_JSON_TEXT)
            read_text_member(r, json, &e);
        else if (json->token.kind == RES_JSON_NUMBER)
            RES_TRY(read_number_member(r, json, &e, err));
        else if (res_json_key_is(json, "error_occurred"))
            e.has_failed = res_json_is_true(json);
        else if (res_json_key_is(json, "skipped"))
            e.is_skipped = res_json_is_true(json);
    }
    if (!*e.name && !*e.run_name)
        res_json_fail(json, RES_E_CORRUPT, "a benchmark has no \"name\"");
    RES_TRY(json->status);
    if (e.has_failed || e.is_skipped)
        return omit(r, e.has_failed ? &r->failed : &r->skipped, &e, err);
    if (!*e.run_type)
        detect_old_aggregate(r, &e);
    if (res_text_equals(e.run_type, "aggregate"))
        return res_text_equals(e.aggregate, "mean") ? add_times(r, json, &e, true, err) : RES_OK;
    if (!e.times[0].suffix)
        return res_json_fail(json, RES_E_CORRUPT, "%s has no number for \"real_time\"", e.name);
    return add_times(r, json, &e, false, err);
}

static res_status note_omission(reader *r, const omission *of, const char *verb, res_error *err)
{
    if (!of->count)
        return RES_OK;
    return res_suite_add_note(&r->suite,
                              res_arena_printf(&r->suite.texts,
                                               "left out %zu repetition%s that %s, such as %s",
                                               of->count, res_plural(of->count), verb, of->example),
                              err);
}

/* Most are rates, whose growth a comparison would call slower. */
static res_status note_counters(reader *r, res_error *err)
{
    size_t count = r->counters.entries.count;
    const char *note = "counters are not read:";
    for (size_t i = 0; note && i < count && i <= MOST_COUNTERS_NAMED; i++)
        note =
            res_arena_printf(&r->suite.texts, "%s%s %s", note, i ? "," : "",
                             i < MOST_COUNTERS_NAMED ? r->counters.entries.items[i] : "and more");
    return count ? res_suite_add_note(&r->suite, note, err) : RES_OK;
}

res_status res_gbench_import(const res_input *input, res_writer *writer, res_error *err)
{
    RES_SCOPED(reader_deinit)
    reader r = {{input, {RES_SIZE(res_run_info), .tool = "Google Benchmark"}, time_keys[0]}};
    RES_SCOPED(res_json_reader_deinit) res_json_reader json;
    res_json_reader_init(&json, input, err);
    RES_JSON_EACH(&json, RES_JSON_OBJECT) {
        if (res_json_key_is(&json, "context")) {
            read_context(&r, &json);
        } else if (res_json_key_is(&json, "benchmarks")) {
            RES_JSON_EACH(&json, RES_JSON_ARRAY)
                RES_TRY(read_entry(&r, &json, err));
        }
    }
    RES_TRY(res_json_finish(&json));
    /* So that a gate does not pass over a benchmark that has begun to fail. */
    if (r.failed.count)
        RES_TRY(res_suite_add_exit(&r.suite, 0, EXIT_FAILURE, err));
    RES_TRY(note_omission(&r, &r.failed, "failed", err));
    RES_TRY(note_omission(&r, &r.skipped, "the program skipped", err));
    RES_TRY(note_counters(&r, err));
    return res_suite_write(&r.suite, writer, err);
}
