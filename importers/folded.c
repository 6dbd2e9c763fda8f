/* Folded stacks: on each line, frames from the root joined by ';', a space and a weight. A
 * difference of two profiles has two weights. */
#include "format_support/importer.h"

#include "format_support/runs.h"
#include "format_support/text/frames.h"
#include "format_support/text/number.h"
#include "format_support/text/table_header.h"
#include "support/properties.h"
#include "support/text.h"

#include <ctype.h>

RES_DECLARE_IMPORTER(folded);

typedef struct folded_line {
    const char *stack;
    size_t stack_size;
    res_number weight;
} folded_line;

static bool is_blank(char letter)
{
    return letter == ' ' || letter == '\t';
}

static size_t trimmed_size(const char *text, size_t size)
{
    while (size && is_blank(text[size - 1]))
        size--;
    return size;
}

/* Frames hold spaces, so the weight is what follows the last one. */
static bool split_line(const char *text, size_t size, folded_line *line)
{
    char weight[64];
    size_t end = trimmed_size(text, size);
    size_t start = end;
    while (start && !is_blank(text[start - 1]))
        start--;
    if (!start || end - start >= sizeof weight)
        return false;
    memcpy(weight, text + start, end - start);
    weight[end - start] = '\0';
    line->stack = text;
    line->stack_size = trimmed_size(text, start);
    if (weight[strspn(weight, "0123456789.-+eE")] || !res_number_parse(weight, '.', &line->weight))
        return false;
    line->weight.suffix = "";
    return true;
}

static bool is_comment(const res_lines *lines)
{
    folded_line line;
    return lines->text[0] == '#' && (lines->size == 1 || is_blank(lines->text[1]) ||
                                     !split_line(lines->text, lines->size, &line));
}

/* Stricter than the import: a row of numbers, or of a table with spaces, is no evidence. */
static bool looks_like_stack(const folded_line *line)
{
    bool has_letter = false;
    for (size_t i = 0; i < line->stack_size; i++) {
        unsigned char byte = (unsigned char)line->stack[i];
        has_letter |= byte >= 'A';
    }
    return has_letter && !strchr(",;:=|", line->stack[line->stack_size - 1]);
}

/* A stack may well have a frame called function, but then its line ends in a weight. */
static bool has_table_header(const res_input *input)
{
    res_text_header header;
    return res_table_header_find(input, &header) &&
           !isdigit((unsigned char)header.lines.text[header.lines.size - 1]);
}

bool res_folded_recognise(const res_input *input)
{
    size_t stacks = 0;
    size_t others = 0;
    bool has_callers = false;
    for (res_lines lines = res_lines_of(input); res_lines_next_in_head(&lines);) {
        folded_line line;
        if (is_comment(&lines))
            continue;
        if (!split_line(lines.text, lines.size, &line)) {
            others++;
        } else if (looks_like_stack(&line)) {
            stacks++;
            has_callers |= memchr(line.stack, ';', line.stack_size) != NULL;
        } else {
            others += line.stack_size > 0;
        }
    }
    return stacks && (!others || (has_callers && stacks >= others)) && !has_table_header(input);
}

/* Some profilers end every frame with its line, which is no second weight. */
static bool has_two_weights(const folded_line *line, folded_line *first)
{
    folded_line caller;
    const char *last_call = memrchr(line->stack, ';', line->stack_size);
    return split_line(line->stack, line->stack_size, first) &&
           !(last_call && split_line(line->stack, (size_t)(last_call - line->stack), &caller));
}

/* A difference lists each stack once, unlike a file whose names differ only in a number. Sorted
 * lines have such names next to each other. */
static bool is_same_stack(const folded_line *line, const folded_line *before)
{
    return before->stack && line->stack_size == before->stack_size &&
           memcmp(line->stack, before->stack, line->stack_size) == 0 &&
           line->weight.digits != before->weight.digits;
}

typedef struct survey {
    bool has_two_sides;
    uint32_t decimals;
} survey;

static res_status check_lines(const res_input *input, survey *found, res_error *err)
{
    res_scale scale = {0}, scale_of_both = {0};
    uint64_t stacks = 0, with_two_weights = 0, renumbered = 0, strays = 0, first_stray = 0;
    folded_line before = {0};
    for (res_lines lines = res_lines_of(input); res_lines_next(&lines);) {
        folded_line line, first;
        RES_TRY(res_lines_check(&lines, err));
        if (is_comment(&lines))
            continue;
        if (!split_line(lines.text, lines.size, &line)) {
            first_stray = strays++ ? first_stray : lines.number;
            continue;
        }
        stacks++;
        res_scale_include(&scale, &line.weight);
        if (has_two_weights(&line, &first)) {
            with_two_weights++;
            renumbered += is_same_stack(&first, &before);
            before = first;
            res_scale_include(&scale_of_both, &line.weight);
            res_scale_include(&scale_of_both, &first.weight);
        }
    }
    if (strays > stacks)
        return res_fail_at_line(input, first_stray, err, RES_E_CORRUPT,
                                "a stack must be followed by a space and a plain number");
    if (!stacks)
        return res_fail(err, RES_E_FORMAT, "%s: holds no stacks", input->name);
    /* A line may have been cut between its weights. */
    found->has_two_sides = stacks - with_two_weights <= stacks / 10 && renumbered * 2 < stacks;
    found->decimals = res_scale_decimals(found->has_two_sides ? &scale_of_both : &scale);
    if (!found->has_two_sides && with_two_weights * 2 > stacks)
        res_remark(&input->opts.listener,
                   "%s: most lines end in two numbers, but %s; the last is taken as the "
                   "weight, and the other as part of the name",
                   input->name, renumbered * 2 < stacks ? "not all" : "their stacks repeat");
    return RES_OK;
}

typedef struct reader {
    res_writer *writer;
    uint32_t run;
    uint32_t event;
    survey found;
    res_side side;
    uint64_t rounded;
    uint64_t skipped;
    uint64_t first_skipped;
    RES_VEC(char) text;
} reader;

static void reader_deinit(reader *r)
{
    res_vec_deinit(&r->text);
}

static res_status keep_text(reader *r, const char *text, size_t size, res_error *err)
{
    r->text.count = 0;
    RES_TRY(res_vec_append(&r->text, text, size, err));
    return res_vec_push(&r->text, '\0', err);
}

static res_status keep_comment(reader *r, const res_lines *lines, res_error *err)
{
    RES_TRY(keep_text(r, lines->text, lines->size, err));
    const char *comment = r->text.items + strspn(r->text.items, "# \t");
    return *comment ? res_writer_add_property(r->writer, r->run, RES_PROPERTY_COMMENT, comment, err)
                    : RES_OK;
}

/* Gives the stack without its weights, and the weight of the reader's side. */
static bool split_for_side(const reader *r, const res_lines *lines, folded_line *line)
{
    folded_line last;
    if (!split_line(lines->text, lines->size, &last))
        return false;
    *line = last;
    if (r->found.has_two_sides && !split_line(last.stack, last.stack_size, line))
        return false;
    if (r->side == RES_SIDE_NEW)
        line->weight = last.weight;
    for (; line->stack_size && is_blank(*line->stack); line->stack_size--)
        line->stack++;
    return true;
}

static res_status import_line(reader *r, const res_lines *lines, res_error *err)
{
    folded_line line;
    if (is_comment(lines))
        return lines->number > RES_HEAD_LINES ? RES_OK : keep_comment(r, lines, err);
    if (!split_for_side(r, lines, &line)) {
        r->first_skipped = r->skipped++ ? r->first_skipped : lines->number;
        return RES_OK;
    }
    res_sum sum = {0};
    if (!res_number_to_value(&line.weight, r->found.decimals, &sum.value, &r->rounded))
        return res_fail(err, RES_E_OVERFLOW, "the weight does not fit in 64 bits");
    if (!sum.value && r->found.has_two_sides) /* only the other side has this stack */
        return RES_OK;
    RES_TRY(keep_text(r, line.stack, line.stack_size, err));
    size_t depth = 0;
    for (char *rest = r->text.items; rest && *rest;) {
        if (++depth > RES_MAX_LIST_ITEMS)
            return res_fail(err, RES_E_LIMIT, "a stack is past the limit of %u frames",
                            RES_MAX_LIST_ITEMS);
        res_text_frame frame = {.name = strsep(&rest, ";")};
        RES_TRY(res_add_text_frames(r->writer, &frame, 1, &sum.stack, err));
    }
    return res_writer_add_sum(r->writer, r->run, r->event, &sum, err);
}

static res_status import_run(const res_input *input, res_writer *writer, survey found,
                             res_side side, res_error *err)
{
    RES_SCOPED(reader_deinit) reader r = {writer, .found = found, .side = side};
    res_run_info info = {RES_SIZE(res_run_info), .id = res_input_run_id(input)};
    /* The weights are often samples, but may as well be nanoseconds or bytes. */
    res_event event = {RES_SIZE(res_event), .flags = RES_EVENT_NO_COUNTS, .name = "samples",
                       .unit = "count", .scale = found.decimals};
    RES_TRY(found.has_two_sides ? res_begin_side(input, writer, side, info,
                                                 "its lines end in two weights", &r.run, err)
                                : res_writer_begin_run(writer, &info, &r.run, err));
    RES_TRY(res_writer_add_event(writer, r.run, &event, &r.event, err));
    for (res_lines lines = res_lines_of(input); res_lines_next(&lines);) {
        res_status status = import_line(&r, &lines, err);
        if (status != RES_OK) {
            res_error_prefix(err, "%s: line %" PRIu64, input->name, lines.number);
            return status;
        }
        res_lines_report_progress(&lines);
    }
    res_remark_rounded(&input->opts.listener, input->name, r.rounded);
    if (!r.skipped)
        return res_writer_end_run(writer, r.run, NULL, err);
    if (side == RES_SIDE_NEW)
        RES_TRY(res_note_in_run(
            input, writer, r.run, err,
            "line %" PRIu64 ": a stack must be followed by %s; skipped %" PRIu64 " such line%s",
            r.first_skipped, found.has_two_sides ? "two weights" : "a space and a plain number",
            r.skipped, res_plural(r.skipped)));
    res_run_outcome outcome = {RES_SIZE(res_run_outcome), .flags = RES_RUN_DAMAGED};
    return res_writer_end_run(writer, r.run, &outcome, err);
}

res_status res_folded_import(const res_input *input, res_writer *writer, res_error *err)
{
    survey found = {0};
    RES_TRY(check_lines(input, &found, err));
    if (found.has_two_sides)
        RES_TRY(import_run(input, writer, found, RES_SIDE_BASE, err));
    return import_run(input, writer, found, RES_SIDE_NEW, err);
}
