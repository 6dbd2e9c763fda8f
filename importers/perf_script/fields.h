/* The fields of single lines of `perf script`. Its -F may leave out any of them:
 *
 *     COMM PID/TID [CPU] MISC DATE SECONDS: PERIOD EVENT: OTHERS ADDRESS SYMBOL+0xOFFSET (MODULE)
 *
 * With call graphs, each frame has a line of its own. */
#ifndef PERF_SCRIPT_FIELDS_H
#define PERF_SCRIPT_FIELDS_H

#include "format_support/text/slice.h"

typedef struct res_script_frame {
    uint64_t address;
    res_slice text;   /* what follows the address */
    res_slice source; /* the line that -F srcline adds */
} res_script_frame;

typedef struct res_script_head {
    res_slice thread_name;
    res_slice event;
    int32_t pid; /* each of the three may be RES_NO_ID */
    int32_t tid;
    int32_t cpu;
    uint64_t time_ns;
    uint64_t period;
    bool has_id;
    bool has_time;
    bool has_period;
    bool has_others; /* such as a tracepoint's payload */
    bool ends_in_blank;
    bool has_frame;
    res_script_frame frame;
} res_script_head;

typedef struct res_script_names {
    res_slice symbol; /* each of the three may be empty */
    res_slice module;
    res_slice file;
    uint32_t line;
    bool is_inlined;
    bool has_others; /* such as registers or branches */
} res_script_names;

/* Any text is a head, if only of a thread's name. */
res_script_head res_script_parse_head(res_slice line);

/* False unless the line begins with an address. */
bool res_script_parse_frame(res_slice line, res_script_frame *frame);

res_script_names res_script_parse_names(const res_script_frame *frame);

#endif
