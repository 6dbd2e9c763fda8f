/* What a profile says about itself and its libraries. */
#include "exporters/firefox/profile.h"

#include "support/text.h"

/* The viewer upgrades every older version. This one is samply's too. */
enum { PROCESSED_VERSION = 49, GECKO_VERSION = 24, NS_PER_SECOND = 1000000000 };

static void write_categories(res_json *json)
{
    /* The first grey one is the viewer's default. */
    static const res_pair categories[] = {[RES_FIREFOX_OTHER] = {"Other", "grey"},
                                          [RES_FIREFOX_USER] = {"User", "yellow"},
                                          [RES_FIREFOX_KERNEL] = {"Kernel", "orange"},
                                          [RES_FIREFOX_JIT] = {"JIT", "green"},
                                          [RES_FIREFOX_TASK] = {"Task", "blue"}};
    res_json_open(json, "categories", '[');
    for (size_t i = 0; i < RES_COUNT_OF(categories); i++) {
        res_json_open(json, NULL, '{');
        res_json_text(json, "name", categories[i].key);
        res_json_text(json, "color", categories[i].value);
        res_json_literal(json, "subcategories", "[\"Other\"]");
        res_json_close(json, '}');
    }
    res_json_close(json, ']');
}

static int64_t interval_ns(const res_firefox_profile *profile)
{
    const res_event *event = res_catalog_event(profile->catalog, profile->event);
    if (event->frequency_hz && event->frequency_hz <= NS_PER_SECOND)
        return NS_PER_SECOND / (int64_t)event->frequency_hz;
    int64_t interval;
    if (profile->is_cpu_time && event->period &&
        !__builtin_mul_overflow(event->period, profile->weight_factor, &interval))
        return interval;
    return RES_FIREFOX_NS_PER_MS;
}

static void write_known(res_json *json, const char *key, const char *text)
{
    if (text && text[0])
        res_json_text(json, key, text);
}

static void write_entry(res_json *json, const char *label, const char *value)
{
    if (!value || !value[0])
        return;
    res_json_open(json, NULL, '{');
    res_json_text(json, "label", label);
    res_json_text(json, "format", "string");
    res_json_text(json, "value", value);
    res_json_close(json, '}');
}

/* These appear in the viewer's panel of profile information. */
static void write_extra(res_firefox_profile *profile, const res_run *run)
{
    res_json *json = &profile->json;
    const res_event *event = res_catalog_event(profile->catalog, profile->event);
    const res_run_outcome *outcome = res_run_get_outcome(run);
    char number[RES_DECIMAL_SIZE];
    res_json_open(json, "extra", '[');
    res_json_open(json, NULL, '{');
    res_json_text(json, "label", "Recording");
    res_json_open(json, "entries", '[');
    write_entry(json, "Event", event->name);
    write_entry(json, "Host", res_run_get_info(run)->host);
    if (event->run_count > 1) {
        bool is_mean = !profile->has_timeline && !(profile->opts->flags & RES_EXPORT_SUM);
        write_entry(json, is_mean ? "Mean of runs" : "Runs",
                    res_decimal_format((int64_t)event->run_count, 0, 1, number));
    }
    if (!profile->has_timeline)
        write_entry(json, "Times", "made up: the result has no time line");
    if (outcome->flags & RES_RUN_PARTIAL)
        write_entry(json, "Partial", "the recording is damaged or unfinished");
    size_t count;
    const res_pair *properties = res_run_properties(run, &count);
    for (size_t i = 0; i < count; i++) {
        if (res_text_equals(properties[i].key, RES_PROPERTY_NOTE))
            write_entry(json, "Note", properties[i].value);
    }
    res_json_close(json, ']');
    res_json_close(json, '}');
    res_json_close(json, ']');
}

/* The machine and the command are those of the first run that has the event. */
void res_firefox_write_meta(res_firefox_profile *profile)
{
    res_json *json = &profile->json;
    size_t count;
    const res_event_source *sources = res_catalog_sources(profile->catalog, profile->event, &count);
    const res_run *run = res_result_run(profile->result, sources[0].run);
    const res_run_info *info = res_run_get_info(run);
    const char *name = info->command_count ? info->command[0] : res_result_name(profile->result);

    res_json_open(json, "meta", '{');
    res_json_decimal(json, "preprocessedProfileVersion", PROCESSED_VERSION, 0);
    res_json_decimal(json, "version", GECKO_VERSION, 0);
    res_json_text(json, "product",
                  res_arena_printf(&profile->arena, "%s%s", res_base_name(name),
                                   profile->has_timeline ? "" : " (no time line)"));
    res_json_decimal(json, "startTime", info->start_unix_ns, RES_FIREFOX_MS_SCALE);
    res_json_decimal(json, "interval", interval_ns(profile), RES_FIREFOX_MS_SCALE);
    write_known(json, "arguments", res_run_value(run, "command"));
    write_known(json, "oscpu", info->kernel);
    write_known(json, "abi", info->architecture);
    write_known(json, "CPUName", info->cpu_model);
    if (info->cpu_count)
        res_json_decimal(json, "logicalCPUs", info->cpu_count, 0);
    res_json_literal(json, "processType", "0");
    res_json_literal(json, "stackwalk", "1");
    res_json_literal(json, "debug", "false");
    res_json_literal(json, "symbolicated", "true");
    res_json_literal(json, "symbolicationNotSupported", "true");
    res_json_literal(json, "usesOnlyOneStackType", "true");
    res_json_literal(json, "doesNotUseFrameImplementation", "true");
    res_json_literal(json, "sourceCodeIsNotOnSearchfox", "true");
    res_json_literal(json, "sampleUnits",
                     "{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"ns\"}");
    res_json_literal(json, "markerSchema",
                     "[{\"name\":\"Task\",\"chartLabel\":\"{marker.name}\","
                     "\"tableLabel\":\"{marker.data.domain}\","
                     "\"display\":[\"marker-chart\",\"marker-table\",\"timeline-overview\"],"
                     "\"data\":[{\"key\":\"domain\",\"label\":\"Domain\","
                     "\"format\":\"unique-string\",\"searchable\":true}]}]");
    write_categories(json);
    write_extra(profile, run);
    res_json_close(json, '}');
}

/* Without a Breakpad id, the viewer asks no symbol server for code at addresses that we lack. */
void res_firefox_write_libraries(res_firefox_profile *profile)
{
    res_json *json = &profile->json;
    res_json_open(json, "libs", '[');
    for (size_t i = 0; i < profile->libraries.modules.count; i++) {
        const res_module *module =
            res_result_module(profile->result, profile->libraries.modules.items[i]);
        res_json_open(json, NULL, '{');
        res_json_text(json, "name", res_module_name(module));
        res_json_text(json, "path", module->path);
        res_json_text(json, "debugName", res_module_name(module));
        res_json_text(json, "debugPath", module->path);
        res_json_text(json, "breakpadId", "");
        res_json_text(json, "arch", "");
        if (module->build_id[0])
            res_json_text(json, "codeId", module->build_id);
        else
            res_json_literal(json, "codeId", "null");
        res_json_close(json, '}');
    }
    res_json_close(json, ']');
}
