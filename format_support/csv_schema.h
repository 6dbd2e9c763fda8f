/* What the export and the import of our own CSV agree on.
 *
 * A list is its items joined by a separator. A backslash before a separator makes it part of the
 * item; backslashes are doubled where they come before a separator or the end, and only there.
 * Cells hold lists joined by ';', whose items may be lists joined by '='. */
#ifndef FORMAT_SUPPORT_CSV_SCHEMA_H
#define FORMAT_SUPPORT_CSV_SCHEMA_H

#include <result/model.h>

#define RES_CSV_HEADER                                                                             \
    "run,host,process,thread,event,unit,stack,function,module,file,line,samples,value,"            \
    "counted,pid,tid,labels,sample_labels,partial,run_count,event_index,"                          \
    "stack_modules,stack_symbols,stack_files,stack_inlined,event_details,run_details,run_modules"

#define RES_CSV_UNFINISHED "unfinished"
#define RES_CSV_DAMAGED "damaged"
#define RES_CSV_INLINED "inlined"
#define RES_CSV_COMMAND "command"
#define RES_CSV_PROPERTY "property"
#define RES_CSV_MEMBER "member"
#define RES_CSV_BUSY "busy_ns"

/* What event_details describes. */
typedef struct res_csv_event {
    res_event event;
    res_counter counter;
    int64_t total; /* of its rows, so that an import notices what a spreadsheet did to them */
} res_csv_event;

/* What run_details describes, besides its lists. */
typedef struct res_csv_run {
    res_run_info info;
    res_run_outcome outcome;
} res_csv_run;

typedef enum res_csv_type { RES_CSV_U32, RES_CSV_U64, RES_CSV_I64, RES_CSV_TEXT } res_csv_type;

/* A detail is written as name=value, and left out if it is 0 or empty. */
typedef struct res_csv_detail {
    const char *name; /* NULL ends a table */
    size_t offset;
    res_csv_type type;
} res_csv_detail;

static const res_csv_detail res_csv_event_details[] = {
    {"total", offsetof(res_csv_event, total), RES_CSV_I64},
    {"decimals", offsetof(res_csv_event, event.scale), RES_CSV_U32},
    {"kind", offsetof(res_csv_event, event.kind), RES_CSV_U32},
    {"flags", offsetof(res_csv_event, event.flags), RES_CSV_U32},
    {"period", offsetof(res_csv_event, event.period), RES_CSV_U64},
    {"frequency_hz", offsetof(res_csv_event, event.frequency_hz), RES_CSV_U64},
    {"group", offsetof(res_csv_event, event.group), RES_CSV_U32},
    {"perf_type", offsetof(res_csv_event, event.perf_type), RES_CSV_U32},
    {"perf_config", offsetof(res_csv_event, event.perf_config), RES_CSV_U64},
    {"enabled_ns", offsetof(res_csv_event, counter.enabled_ns), RES_CSV_U64},
    {"running_ns", offsetof(res_csv_event, counter.running_ns), RES_CSV_U64},
    {NULL},
};

static const res_csv_detail res_csv_run_details[] = {
    {"tool", offsetof(res_csv_run, info.tool), RES_CSV_TEXT},
    {"start_unix_ns", offsetof(res_csv_run, info.start_unix_ns), RES_CSV_I64},
    {"architecture", offsetof(res_csv_run, info.architecture), RES_CSV_TEXT},
    {"cpu_model", offsetof(res_csv_run, info.cpu_model), RES_CSV_TEXT},
    {"cpu_count", offsetof(res_csv_run, info.cpu_count), RES_CSV_U32},
    {"kernel", offsetof(res_csv_run, info.kernel), RES_CSV_TEXT},
    {"flags", offsetof(res_csv_run, outcome.flags), RES_CSV_U32},
    {"elapsed_ns", offsetof(res_csv_run, outcome.elapsed_ns), RES_CSV_U64},
    {"user_ns", offsetof(res_csv_run, outcome.user_ns), RES_CSV_U64},
    {"system_ns", offsetof(res_csv_run, outcome.system_ns), RES_CSV_U64},
    {"max_rss_bytes", offsetof(res_csv_run, outcome.max_rss_bytes), RES_CSV_U64},
    {"exit_status", offsetof(res_csv_run, outcome.exit_status), RES_CSV_I64},
    {"threads", offsetof(res_csv_run, outcome.thread_count), RES_CSV_U64},
    {"lost_samples", offsetof(res_csv_run, outcome.lost_samples), RES_CSV_U64},
    {"throttles", offsetof(res_csv_run, outcome.throttles), RES_CSV_U64},
    {"cut_stacks", offsetof(res_csv_run, outcome.cut_stacks), RES_CSV_U64},
    {NULL},
};

#endif
