/* The JSON of hyperfine. Version 1 lists a command's times, and version 2 its measurements, each
 * with several metrics. Both get version 2's names, so that they compare. */
#include "format_support/importer.h"

#include "importers/benchmarks/suite.h"

RES_DECLARE_IMPORTER(hyperfine);

enum { NEWEST_SCHEMA = 2, NANOSECONDS = 9, OTHER_DECIMALS = 6 };

/* hyperfine gives no status to a command that a signal ended. */
enum { KILLED = 128 };

static const res_suite_metric wall_clock = {"time_wall_clock", "seconds", NANOSECONDS};
static const res_suite_metric peak_memory = {"memory_peak_resident", "bytes"};

/* One element of "results". */
typedef struct command {
    res_suite *suite;
    size_t exit_count;
    size_t failures;
} command;

bool res_hyperfine_recognise(const res_input *input)
{
    return res_json_has_sign(input, (const char *[]){"results/command", "results/times",
                                                     "results/exit_codes",
                                                     "results/time_wall_clock", NULL});
}

/* The command's row is the next one, whose name may still be to come. */
static res_status add_value(const command *c, res_json_reader *json, res_suite_metric metric,
                            res_number number, bool is_mean, res_error *err)
{
    res_suite_value value = {number, (uint32_t)c->suite->rows.count, .is_mean = is_mean};
    RES_TRY(res_suite_find_metric(c->suite, json, metric, &value.metric));
    return res_vec_push(&c->suite->values, value, err);
}

static res_status read_exit(command *c, res_json_reader *json, res_error *err)
{
    int64_t status = json->token.kind == RES_JSON_NULL ? KILLED : res_json_integer(json);
    RES_TRY(json->status);
    c->failures += status != 0;
    return res_suite_add_exit(c->suite, c->exit_count++, status, err);
}

static res_status read_list(const command *c, res_json_reader *json, res_suite_metric metric,
                            res_error *err)
{
    RES_JSON_EACH(json, RES_JSON_ARRAY)
        RES_TRY(add_value(c, json, metric, res_json_number(json), false, err));
    return json->status;
}

/* A member of a measurement or of the summary. A metric that was not counted has null. */
static res_status read_metric(const command *c, res_json_reader *json, bool is_mean, res_error *err)
{
    res_arena *texts = &c->suite->texts;
    res_suite_metric metric = {res_arena_printf(texts, "%s", res_json_last_key(json)), "count"};
    res_number number = {0};
    bool is_known = false;
    if (!metric.name)
        return res_fail_memory(err);
    if (res_text_starts_with(metric.name, "time_"))
        metric.unit = wall_clock.unit;
    RES_JSON_EACH(json, RES_JSON_OBJECT) {
        if (json->token.kind == RES_JSON_NULL)
            continue;
        if (res_json_key_is(json, "unit")) {
            metric.unit = res_json_keep_string(json, texts);
        } else if (res_json_key_is(json, is_mean ? "mean" : "value")) {
            number = res_json_number(json);
            is_known = true;
        }
    }
    if (res_text_equals(metric.unit, "second") || metric.unit == wall_clock.unit)
        metric = (res_suite_metric){metric.name, wall_clock.unit, wall_clock.decimals};
    else if (res_text_equals(metric.unit, "byte"))
        metric.unit = peak_memory.unit;
    else if (!res_text_equals(metric.unit, "count"))
        metric.decimals = OTHER_DECIMALS;
    return is_known ? add_value(c, json, metric, number, is_mean, err) : json->status;
}

static res_status read_metrics(command *c, res_json_reader *json, bool is_mean, res_error *err)
{
    RES_JSON_EACH(json, RES_JSON_OBJECT) {
        if (json->token.kind == RES_JSON_OBJECT)
            RES_TRY(read_metric(c, json, is_mean, err));
        else if (res_json_key_is(json, "exit_code"))
            RES_TRY(read_exit(c, json, err));
    }
    return json->status;
}

static res_status read_figures(command *c, res_json_reader *json, res_error *err)
{
    if (res_json_key_is(json, "times"))
        return read_list(c, json, wall_clock, err);
    if (res_json_key_is(json, "memory_usage_byte"))
        return read_list(c, json, peak_memory, err);
    if (res_json_key_is(json, "mean"))
        return add_value(c, json, wall_clock, res_json_number(json), true, err);
    if (res_json_key_is(json, "summary"))
        return read_metrics(c, json, true, err);
    if (res_json_key_is(json, "exit_codes")) {
        RES_JSON_EACH(json, RES_JSON_ARRAY)
            RES_TRY(read_exit(c, json, err));
    } else if (res_json_key_is(json, "measurements")) {
        RES_JSON_EACH(json, RES_JSON_ARRAY)
            RES_TRY(read_metrics(c, json, false, err));
    }
    return json->status;
}

static res_status read_result(res_suite *suite, res_json_reader *json, res_error *err)
{
    command c = {suite};
    size_t first_value = suite->values.count;
    const char *name = "";
    const char *line = "";
    RES_JSON_EACH(json, RES_JSON_OBJECT) {
        if (res_json_key_is(json, "name"))
            name = res_json_keep_string(json, &suite->texts);
        else if (res_json_key_is(json, "command"))
            line = res_json_keep_string(json, &suite->texts);
        else
            RES_TRY(read_figures(&c, json, err));
    }
    name = *name ? name : *line ? line : "(empty command)";
    if (suite->values.count == first_value)
        res_json_fail(json, RES_E_CORRUPT, "the result has neither \"times\" nor \"measurements\"");
    RES_TRY(json->status);
    uint32_t row;
    RES_TRY(res_suite_find_row(suite, name, (int64_t)suite->rows.count, &row, err));
    if (!c.failures)
        return RES_OK;
    return res_suite_add_note(suite,
                              res_arena_printf(&suite->texts,
                                               "%zu of %zu runs failed, and count all the same: %s",
                                               c.failures, c.exit_count, name),
                              err);
}

res_status res_hyperfine_import(const res_input *input, res_writer *writer, res_error *err)
{
    RES_SCOPED(res_suite_deinit)
    res_suite suite = {input, {RES_SIZE(res_run_info), .tool = "hyperfine"}, wall_clock.name};
    RES_SCOPED(res_json_reader_deinit) res_json_reader json;
    res_json_reader_init(&json, input, err);
    RES_JSON_EACH(&json, RES_JSON_OBJECT) {
        if (res_json_key_is(&json, "results")) {
            RES_JSON_EACH(&json, RES_JSON_ARRAY)
                RES_TRY(read_result(&suite, &json, err));
        } else if (res_json_key_is(&json, "primary_metric")) {
            suite.first_metric = res_json_keep_string(&json, &suite.texts);
        } else if (res_json_key_is(&json, "metadata")) {
            RES_JSON_EACH(&json, RES_JSON_OBJECT) {
                if (res_json_key_is(&json, "start_time"))
                    res_suite_read_start(&suite, &json);
            }
        } else if (res_json_key_is(&json, "schema_version") &&
                   res_json_integer(&json) > NEWEST_SCHEMA) {
            res_json_fail(&json, RES_E_TOO_NEW, "the schema is newer than version %d",
                          NEWEST_SCHEMA);
        }
    }
    RES_TRY(res_json_finish(&json));
    return res_suite_write(&suite, writer, err);
}
