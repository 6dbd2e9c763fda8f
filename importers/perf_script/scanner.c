#include "importers/perf_script/scanner.h"

void res_script_scanner_deinit(res_script_scanner *scanner)
{
    res_vec_deinit(&scanner->frames);
}

/* No line of other text is likely to have these fields. */
static bool has_sample_fields(const res_script_head *head)
{
    return head->has_time ||
           (head->event.start && (head->has_id || head->has_period || head->cpu != RES_NO_ID));
}

static void count_stray(res_script_scanner *scanner, uint64_t line)
{
    if (!scanner->stray_lines++)
        scanner->first_stray_line = line;
}

static void begin_sample(res_script_scanner *scanner, res_script_head head)
{
    scanner->line = scanner->lines.number;
    scanner->head = head;
    scanner->has_times |= head.has_time;
}

/* Where perf cannot unwind at all, it prints the head, with its last blank, and an empty line. */
static bool has_empty_call_graph(const res_script_scanner *scanner)
{
    const res_script_head *head = &scanner->head;
    return scanner->follows_blank &&
           (head->ends_in_blank ||
            (scanner->has_blank_ends && (head->has_id || head->has_period || head->event.start)));
}

/* Whether the open sample is one. A head without frames may be any line of text. */
static bool end_sample(res_script_scanner *scanner)
{
    const res_script_head *head = &scanner->head;
    if (scanner->line && !scanner->frames.count && !has_sample_fields(head) &&
        !has_empty_call_graph(scanner)) {
        count_stray(scanner, scanner->line);
        scanner->line = 0;
    }
    if (scanner->line) {
        scanner->has_firm_heads = has_sample_fields(head);
        scanner->has_blank_ends = scanner->follows_blank;
    }
    return scanner->line != 0;
}

static res_status add_frame(res_script_scanner *scanner, res_script_frame frame, res_error *err)
{
    if (scanner->frames.count == RES_MAX_LIST_ITEMS)
        return res_fail_at_line(scanner->lines.input, scanner->lines.number, err, RES_E_LIMIT,
                                "a stack is past the limit of %u frames", RES_MAX_LIST_ITEMS);
    return res_vec_push(&scanner->frames, frame, err);
}

static res_status read_frame(res_script_scanner *scanner, res_script_frame frame, res_error *err)
{
    if (!scanner->line && scanner->has_firm_heads) {
        count_stray(scanner, scanner->lines.number);
        return RES_OK;
    }
    if (!scanner->line)
        begin_sample(scanner, res_script_parse_head((res_slice){frame.text.end, frame.text.end}));
    /* What stood in the head was the address of -F addr. */
    if (scanner->head.has_frame) {
        scanner->head.has_frame = false;
        scanner->head.has_others = true;
        scanner->frames.count = 0;
    }
    return add_frame(scanner, frame, err);
}

static bool takes_source(const res_script_scanner *scanner, res_slice line)
{
    return scanner->frames.count && !scanner->follows_blank && res_slice_skip(&line, "  ") &&
           !res_is_blank(*line.start) &&
           !scanner->frames.items[scanner->frames.count - 1].source.start;
}

/* What the --show-*-events options add. */
static bool read_record(res_script_scanner *scanner, res_slice line)
{
    const char *name = res_slice_find(line, "PERF_RECORD_");
    bool goes_on = scanner->record_end && scanner->record_end + 1 == scanner->lines.number &&
                   *line.start == '\t';
    if (!goes_on && (!name || (name > line.start && name[-1] != ' ')))
        return false;
    uint64_t lost;
    line.start = name ? name : line.end;
    scanner->record_end = scanner->lines.number;
    scanner->record_lines++;
    if (res_slice_skip(&line, "PERF_RECORD_LOST lost ") &&
        res_slice_to_number(res_slice_take_word(&line), 10, &lost) && lost <= UINT32_MAX)
        scanner->lost_samples += lost;
    return true;
}

/* -F srccode prints "|12   text", after a call graph's blank line too. */
static bool is_source_text(res_slice line)
{
    return res_slice_skip(&line, "|") &&
           res_slice_consists_of(res_slice_take_word(&line), "0123456789");
}

/* Source text, instructions, registers, branches, and the rest of a tracepoint's payload. */
static bool is_other_field(const res_script_scanner *scanner, res_slice line)
{
    if (scanner->has_blank_ends && is_source_text(line))
        return true;
    return scanner->line && !scanner->follows_blank &&
           (res_is_blank(*line.start) || *line.start == '|' ||
            (scanner->head.has_others && !scanner->frames.count));
}

/* A line that begins with no tab. Sets is_line_pending if it ends the open sample. */
static res_status read_unindented(res_script_scanner *scanner, res_slice line, res_error *err)
{
    res_script_head head = res_script_parse_head(line);
    res_script_frame frame = {0};
    bool is_in_call_graph = scanner->line && !scanner->follows_blank && !scanner->head.has_frame;
    if (is_in_call_graph && !head.has_time && !scanner->has_tabbed_frames &&
        has_sample_fields(&scanner->head) && res_script_parse_frame(line, &frame) &&
        (!has_sample_fields(&head) || res_slice_ends_with(frame.text, ")")))
        return read_frame(scanner, frame, err);

    bool is_head =
        *line.start != '|' &&
        (head.has_frame || (scanner->has_times ? head.has_time : has_sample_fields(&head)));
    if (!is_head && takes_source(scanner, line)) {
        scanner->frames.items[scanner->frames.count - 1].source = line;
    } else if (read_record(scanner, line) || (!is_head && *line.start == '#')) {
        return RES_OK;
    } else if (is_head ? res_slice_equals(head.event, "metric") : is_other_field(scanner, line)) {
        scanner->other_lines++;
    } else if (!is_head &&
               (scanner->line ? has_sample_fields(&scanner->head) : scanner->has_firm_heads)) {
        count_stray(scanner, scanner->lines.number);
    } else if (end_sample(scanner)) {
        scanner->is_line_pending = true;
    } else {
        begin_sample(scanner, head);
        scanner->has_heads = true;
        return head.has_frame ? add_frame(scanner, head.frame, err) : RES_OK;
    }
    return RES_OK;
}

static res_status read_line(res_script_scanner *scanner, res_slice line, res_error *err)
{
    res_script_frame frame = {0};
    /* A tracepoint's payload may end in a line break, so only frames are ended by a blank line. */
    if (scanner->follows_blank && scanner->frames.count) {
        scanner->is_line_pending = end_sample(scanner);
    } else if (*line.start == '\t' && res_script_parse_frame(line, &frame)) {
        scanner->has_tabbed_frames = true;
        return read_frame(scanner, frame, err);
    } else if (scanner->has_tabbed_frames && takes_source(scanner, line)) {
        scanner->frames.items[scanner->frames.count - 1].source = line;
    } else if (!res_slice_starts_with(line, "# ")) {
        return read_unindented(scanner, line, err);
    } else {
        scanner->header_count += res_slice_starts_with(line, "# captured on");
    }
    return RES_OK;
}

/* perf ends every line, and puts a blank one after a call graph. An editor may have trimmed both,
 * so a module's closing bracket also shows that the line is whole. */
static void end_input(res_script_scanner *scanner)
{
    const res_input *input = scanner->lines.input;
    res_slice all = {(const char *)input->bytes, (const char *)input->bytes + input->size};
    if (!scanner->line)
        return;
    if (!res_slice_ends_with(all, "\n") && !res_slice_ends_with(all, "\r") &&
        !res_slice_ends_with(all, ")") && !scanner->follows_blank) {
        scanner->cut_line = scanner->lines.number;
        scanner->line = 0;
    }
    scanner->is_last_stack_cut =
        scanner->line && scanner->has_blank_ends && !scanner->follows_blank;
    end_sample(scanner);
}

res_status res_script_scanner_next(res_script_scanner *scanner, res_error *err)
{
    res_lines *lines = &scanner->lines;
    scanner->line = 0;
    scanner->frames.count = 0;
    scanner->has_tabbed_frames = false;
    do {
        if (!scanner->is_line_pending) {
            uint64_t last = lines->number;
            bool has_line =
                (!scanner->most_strays || scanner->stray_lines < scanner->most_strays) &&
                res_lines_next(lines);
            uint64_t blank_lines = lines->number - last - has_line;
            scanner->follows_blank = blank_lines > 0;
            scanner->spare_blank_pairs += blank_lines ? (blank_lines - 1) / 2 : 0;
            if (!has_line) {
                end_input(scanner);
                return RES_OK;
            }
            RES_TRY(res_lines_check(lines, err));
            res_lines_report_progress(lines);
        }
        scanner->is_line_pending = false;
        RES_TRY(read_line(scanner, res_lines_slice(lines), err));
    } while (!scanner->is_line_pending);
    return RES_OK;
}
