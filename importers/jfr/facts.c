#include "importers/jfr/facts.h"

#include "format_support/text/number.h"
#include "format_support/text/records.h"
#include "support/text.h"

/* What async-profiler means by an interval of 0. */
enum { DEFAULT_CPU_INTERVAL_NS = 10000000, DEFAULT_WALL_INTERVAL_NS = 50000000 };

typedef res_status fact_reader(res_jfr_facts *facts, res_jfr_chunk *chunk, res_jfr_value event,
                               res_error *err);

void res_jfr_facts_deinit(res_jfr_facts *facts)
{
    res_pool_deinit(&facts->texts);
}

/* The first line of a text. */
static res_status keep_line(res_jfr_facts *facts, const char *text, const char **out,
                            res_error *err)
{
    uint32_t id;
    RES_TRY(res_pool_intern(&facts->texts, text, strcspn(text, "\n"), &id, err));
    *out = facts->texts.entries.items[id];
    return RES_OK;
}

/* What follows `tag`, or else all. */
static const char *after(const char *text, const char *tag)
{
    const char *found = strstr(text, tag);
    return found ? found + strlen(tag) + strspn(found + strlen(tag), " \n") : text;
}

/* Reads "20 ms", or a bare number of nanoseconds. 0 for anything else. */
static int64_t parse_interval(const char *text)
{
    res_number number;
    int64_t ns;
    uint64_t rounded = 0;
    return res_number_parse(text, '.', &number) && res_number_convert(&number, "nanoseconds") &&
                   res_number_to_value(&number, 0, &ns, &rounded) && ns > 0
               ? ns
               : 0;
}

static res_status take_setting(res_jfr_facts *facts, res_jfr_chunk *chunk, res_jfr_value event,
                               res_error *err)
{
    const res_jfr_type *type =
        res_jfr_find_type(chunk, (uint64_t)res_jfr_number(chunk, event, "id"));
    const char *name = res_jfr_text(chunk, event, "name");
    const char *value = res_jfr_text(chunk, event, "value");
    if (type && res_text_equals(type->name, "jdk.ActiveRecording") &&
        res_text_equals(name, "event")) {
        facts->is_async_profiler = true;
        facts->has_wall_interval = false;
        return keep_line(facts, value, &facts->event, err);
    }
    if (!type || !res_text_equals(type->name, "jdk.ExecutionSample"))
        return RES_OK;
    if (res_text_equals(name, "wall")) {
        facts->has_wall_interval = true;
        facts->wall_interval_ns = parse_interval(value);
    } else if (res_text_equals(name, "interval") || res_text_equals(name, "period")) {
        facts->is_async_profiler = res_text_equals(name, "interval");
        facts->interval_ns = parse_interval(value);
    }
    return RES_OK;
}

static res_status take_jvm(res_jfr_facts *facts, res_jfr_chunk *chunk, res_jfr_value event,
                           res_error *err)
{
    facts->pid = res_jfr_number(chunk, event, "pid");
    return keep_line(facts, res_jfr_text(chunk, event, "javaArguments"), &facts->arguments, err);
}

static res_status take_system(res_jfr_facts *facts, res_jfr_chunk *chunk, res_jfr_value event,
                              res_error *err)
{
    const char *version = res_jfr_text(chunk, event, "osVersion");
    return keep_line(facts, after(version, strstr(version, "uname:") ? "uname:" : "OS:"),
                     &facts->info.kernel, err);
}

static res_status take_cpu(res_jfr_facts *facts, res_jfr_chunk *chunk, res_jfr_value event,
                           res_error *err)
{
    int64_t count = res_jfr_number(chunk, event, "hwThreads");
    facts->info.cpu_count = count > 0 ? (uint32_t)count : 0;
    const char *description = res_jfr_text(chunk, event, "description");
    /* The JDK's is "Brand: NAME, Vendor: ...", and async-profiler's is from /proc/cpuinfo. */
    const char *model = after(description, "Brand:");
    if (model == description)
        model = after(description, "model name\t:");
    if (model == description)
        return RES_OK;
    RES_AUTO_FREE char *name = strndup(model, strcspn(model, ","));
    return name ? keep_line(facts, name, &facts->info.cpu_model, err) : res_fail_memory(err);
}

static res_status take_lost_samples(res_jfr_facts *facts, res_jfr_chunk *chunk, res_jfr_value event,
                                    res_error *err)
{
    return res_add_checked(&facts->lost_samples,
                           (uint32_t)res_jfr_number(chunk, event, "lostSamples"), err);
}

static res_status take_loss(res_jfr_facts *facts, res_jfr_chunk *chunk, res_jfr_value event,
                            res_error *err)
{
    return res_add_checked(&facts->losses, (uint64_t)(res_jfr_number(chunk, event, "amount") > 0),
                           err);
}

static fact_reader *find_reader(const res_jfr_type *type)
{
    static const struct {
        const char *name;
        fact_reader *read;
    } readers[] = {{"jdk.ActiveSetting", take_setting},
                   {"jdk.JVMInformation", take_jvm},
                   {"jdk.OSInformation", take_system},
                   {"jdk.CPUInformation", take_cpu},
                   {"jdk.CPUTimeSamplesLost", take_lost_samples},
                   {"jdk.DataLoss", take_loss}};
    for (size_t i = 0; i < RES_COUNT_OF(readers); i++) {
        if (res_text_equals(type->name, readers[i].name))
            return readers[i].read;
    }
    return NULL;
}

bool res_jfr_is_fact(const res_jfr_type *type)
{
    return find_reader(type) != NULL;
}

res_status res_jfr_take_fact(res_jfr_facts *facts, res_jfr_chunk *chunk, res_jfr_value event,
                             res_error *err)
{
    res_arena_reset(&chunk->texts);
    return find_reader(event.type)(facts, chunk, event, err);
}

static bool event_is(const res_jfr_facts *facts, const char *names)
{
    return facts->event && res_name_is(facts->event, names);
}

int64_t res_jfr_cpu_interval(const res_jfr_facts *facts)
{
    if (!facts->is_async_profiler)
        return facts->interval_ns;
    /* The interval of any other, such as cache-misses, is no time. */
    if (!event_is(facts, "cpu|itimer|ctimer|cpu clock"))
        return 0;
    return facts->interval_ns ? facts->interval_ns : DEFAULT_CPU_INTERVAL_NS;
}

int64_t res_jfr_wall_interval(const res_jfr_facts *facts)
{
    if (!facts->is_async_profiler || (!facts->has_wall_interval && !event_is(facts, "wall")))
        return 0;
    int64_t interval = facts->has_wall_interval ? facts->wall_interval_ns : facts->interval_ns;
    return interval ? interval : DEFAULT_WALL_INTERVAL_NS;
}

bool res_jfr_samples_wall_time(const res_jfr_facts *facts, const char *state)
{
    /* Where both kinds of sample have one type, those of CPU time have no state. */
    return facts->is_async_profiler &&
           (event_is(facts, "wall") ||
            (facts->has_wall_interval && !res_text_equals(state, "STATE_DEFAULT")));
}
