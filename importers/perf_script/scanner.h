/* Gathers the lines of `perf script` into samples, and counts those that belong to none. */
#ifndef PERF_SCRIPT_SCANNER_H
#define PERF_SCRIPT_SCANNER_H

#include "format_support/text/records.h"
#include "importers/perf_script/fields.h"

typedef struct res_script_scanner {
    res_lines lines;
    uint64_t most_strays; /* if not 0, it stops after so many */
    bool is_line_pending; /* the current line ended the last sample, and is still to be read */
    uint64_t record_end;  /* the last line of a PERF_RECORD */
    bool follows_blank;   /* the current line does */

    /* The current sample. */
    uint64_t line; /* where it begins; 0 after the last one */
    res_script_head head;
    RES_VEC(res_script_frame) frames; /* leaf first */
    bool has_tabbed_frames;

    /* What the samples so far were like. */
    bool has_times;
    bool has_heads;
    bool has_firm_heads;
    bool has_blank_ends;

    uint64_t stray_lines;
    uint64_t first_stray_line;
    uint64_t other_lines;       /* of fields that are not read */
    uint64_t spare_blank_pairs; /* all that is left of samples with neither head nor frames */
    uint64_t record_lines;
    uint64_t header_count;
    uint64_t lost_samples;
    uint64_t cut_line; /* the last one, if the file ends within it */
    bool is_last_stack_cut;
} res_script_scanner;

void res_script_scanner_deinit(res_script_scanner *scanner);

/* Moves to the next sample. Set `lines` before the first call. */
RES_MUST_USE res_status res_script_scanner_next(res_script_scanner *scanner, res_error *err);

#endif
