/* Recognises VTune's CSV reports, and knows which of their metrics can be added up. */
#include "format_support/importer.h"

#include "format_support/text/number.h"
#include "importers/csv/columns.h"
#include "importers/vtune/vtune.h"

#include <string.h>

RES_DECLARE_IMPORTER(vtune);

#define EVENT_COUNT "Hardware Event Count"

static bool begins_with(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

const char *res_vtune_unit(const char *name, bool has_only_integers)
{
    if (strchr(name, '%'))
        return NULL;
    if (begins_with(name, EVENT_COUNT) || begins_with(name, "Hardware Event Sample Count") ||
        begins_with(name, "Uncore Event Count"))
        return "count";
    if (res_name_has(name, "rate|ratio|frequency|average|avg|per|sec|cpi|ipc|bound|bandwidth|"
                           "latency|maximum|minimum|max|min|gflops|reliability|id|pid|tid"))
        return NULL;
    if (res_name_has(name, "time"))
        return "seconds";
    if (res_name_has(name, "count|clockticks|instructions retired"))
        return "count";
    if (!has_only_integers)
        return NULL;
    return res_name_has(name, "size|bytes") ? "bytes" : "count";
}

uint32_t res_vtune_kind(const char *name)
{
    static const struct {
        const char *name;
        res_event_kind kind;
    } known[] = {
        {"CPU Time", RES_KIND_CPU_TIME},
        {"Clockticks", RES_KIND_CYCLES},
        {"Instructions Retired", RES_KIND_INSTRUCTIONS},
        {EVENT_COUNT ":CPU_CLK_UNHALTED.THREAD", RES_KIND_CYCLES},
        {EVENT_COUNT ":INST_RETIRED.ANY", RES_KIND_INSTRUCTIONS},
    };
    for (size_t i = 0; i < RES_COUNT_OF(known); i++) {
        if (!begins_with(name, known[i].name))
            continue;
        const char *rest = name + strlen(known[i].name);
        if (!*rest || strcasecmp(rest, ":Self") == 0)
            return known[i].kind;
    }
    return RES_KIND_OTHER;
}

/* Spelled with spaces: cpu_time is somebody's own column, in a unit that we do not know. */
static bool is_vtune_column(const char *cell)
{
    return begins_with(cell, "CPU Time:") || begins_with(cell, EVENT_COUNT) ||
           (!strchr(cell, '_') &&
            res_name_is(cell, "cpu time|clockticks|instructions retired|cpi rate|function (full)|"
                              "function stack|source function stack|hierarchy level"));
}

static res_header_match judge_header(const res_text_record *record)
{
    bool has_vtune_column = false;
    for (size_t i = 0; i < record->cells.count; i++) {
        const char *cell = record->cells.items[i];
        if (res_is_number(cell) || res_name_is(cell, "run|host|stack|event|unit|samples"))
            return RES_UNLIKE;
        has_vtune_column |= is_vtune_column(cell);
    }
    return has_vtune_column && record->cells.count >= 2 ? RES_CERTAIN : RES_UNLIKE;
}

bool res_vtune_recognise(const res_input *input)
{
    res_text_header header;
    res_text_header other;
    /* A row of another table may name one of VTune's metrics. */
    return res_text_header_find(input, RES_ALL_SEPARATORS, judge_header, &header) &&
           !(res_csv_find_header(input, &other) && other.lines.number < header.lines.number);
}

res_status res_vtune_import(const res_input *input, res_writer *writer, res_error *err)
{
    res_text_header header;
    if (!res_text_header_find(input, RES_ALL_SEPARATORS, judge_header, &header))
        return res_fail(err, RES_E_FORMAT,
                        "%s: no line is the header of a VTune report written with -format csv",
                        input->name);
    RES_SCOPED(res_text_record_deinit) res_text_record record = {0};
    RES_TRY(res_text_record_split(&record, &header.lines, header.separator, err));
    for (size_t i = 0; i < record.cells.count; i++) {
        if (!res_name_is(record.cells.items[i], "hierarchy level"))
            continue;
        if (i > 0)
            return res_fail_at_line(input, header.lines.number, err, RES_E_CORRUPT,
                                    "a summary's columns must keep VTune's order: Hierarchy "
                                    "Level, Metric Name, Metric Value");
        return res_vtune_import_summary(&header, writer, err);
    }
    return res_vtune_import_table(&header, writer, err);
}
