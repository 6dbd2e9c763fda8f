#include "format_support/text/records.h"

#include "support/cancel.h"

#include <string.h>

enum { PARSER_BLOCK_BYTES = 64 << 10, SEARCH_STEP_BYTES = 256 };

/* A prime, so that blank lines at regular distances cannot hide every such line. */
enum { LINES_PER_PROGRESS = 4093 };

/* ---- Lines ---- */

res_lines res_lines_of(const res_input *input)
{
    const char *start = (const char *)input->bytes;
    bool has_mark = input->size >= 3 && memcmp(start, "\xef\xbb\xbf", 3) == 0;
    return (res_lines){.input = input, .next = has_mark ? start + 3 : start};
}

/* Goes in steps, since a file may have no LF at all. */
static const char *find_line_end(const char *at, const char *stop)
{
    while (at < stop) {
        size_t size = stop - at < SEARCH_STEP_BYTES ? (size_t)(stop - at) : SEARCH_STEP_BYTES;
        const char *feed = memchr(at, '\n', size);
        const char *carriage = memchr(at, '\r', feed ? (size_t)(feed - at) : size);
        if (carriage || feed)
            return carriage ? carriage : feed;
        at += size;
    }
    return stop;
}

/* Stops just past the limit, so that a huge file without line breaks is refused quickly. */
static bool step(res_lines *lines)
{
    const char *end = (const char *)lines->input->bytes + lines->input->size;
    const char *at = lines->next;
    if (at == end)
        return false;
    const char *stop =
        (size_t)(end - at) > RES_MAX_RECORD_BYTES ? at + RES_MAX_RECORD_BYTES + 1 : end;
    lines->text = at;
    at = find_line_end(at, stop);
    lines->size = (size_t)(at - lines->text);
    lines->number++;
    if (at < end && *at == '\r')
        at++;
    if (at < end && *at == '\n')
        at++;
    lines->next = at;
    return true;
}

bool res_lines_next(res_lines *lines)
{
    while (step(lines)) {
        for (size_t i = 0; i < lines->size; i++) {
            if (lines->text[i] != ' ' && lines->text[i] != '\t')
                return true;
        }
    }
    return false;
}

bool res_lines_next_in_head(res_lines *lines)
{
    return lines->number < RES_HEAD_LINES && res_lines_next(lines) &&
           res_lines_check(lines, NULL) == RES_OK;
}

res_status res_lines_check(const res_lines *lines, res_error *err)
{
    if (memchr(lines->text, '\0', lines->size))
        return res_fail_at_line(lines->input, lines->number, err, RES_E_CORRUPT,
                                "holds a NUL byte; if the file is UTF-16, save it as UTF-8");
    if (lines->size > RES_MAX_RECORD_BYTES)
        return res_fail_at_line(lines->input, lines->number, err, RES_E_LIMIT,
                                "is longer than the limit of %u MiB", RES_MAX_RECORD_BYTES >> 20);
    return res_cancel_check_at(&lines->input->opts.cancel, lines->number, err);
}

void res_lines_report_progress(const res_lines *lines)
{
    const res_input *input = lines->input;
    if (lines->number % LINES_PER_PROGRESS != 0)
        return;
    size_t position = (size_t)(lines->next - (const char *)input->bytes);
    res_progress(&input->opts.listener, position, input->size);
    res_input_give_back(input, position);
}

/* ---- Records ---- */

void res_text_record_deinit(res_text_record *record)
{
    csv_free(&record->parser);
    res_vec_deinit(&record->cells);
    res_arena_deinit(&record->arena);
}

const char *res_text_record_cell(const res_text_record *record, size_t index)
{
    return index < record->cells.count ? record->cells.items[index] : "";
}

static void take_cell(void *bytes, size_t size, void *context)
{
    res_text_record *record = context;
    if (record->status != RES_OK)
        return;
    if (record->cells.count == RES_MAX_COLUMNS) {
        record->status = size ? RES_E_LIMIT : RES_OK;
        return;
    }
    char *cell = res_arena_copy(&record->arena, size ? bytes : "", size);
    record->status = cell ? res_vec_push(&record->cells, cell, NULL) : RES_E_NO_MEMORY;
}

static void take_end(int terminator, void *context)
{
    res_text_record *record = context;
    (void)terminator;
    record->is_complete = true;
    while (record->cells.count && !*record->cells.items[record->cells.count - 1])
        record->cells.count--;
}

static void begin_record(res_text_record *record, char separator)
{
    if (!record->parser.blk_size) {
        csv_init(&record->parser, 0);
        csv_set_blk_size(&record->parser, PARSER_BLOCK_BYTES);
    }
    csv_set_opts(&record->parser, 0);
    csv_fini(&record->parser, NULL, NULL, NULL);
    csv_set_delim(&record->parser, (unsigned char)separator);
    res_arena_reset(&record->arena);
    record->cells.count = 0;
    record->status = RES_OK;
    record->is_complete = false;
}

static void feed(res_text_record *record, const char *text, size_t size)
{
    if (csv_parse(&record->parser, text, size, take_cell, take_end, record) != size)
        record->status = csv_error(&record->parser) == CSV_EPARSE ? RES_E_CORRUPT : RES_E_NO_MEMORY;
}

static res_status explain(const res_text_record *record, const res_lines *start, res_error *err)
{
    if (record->status == RES_E_NO_MEMORY)
        return res_fail_memory(err);
    if (record->status == RES_E_LIMIT)
        return res_fail_at_line(start->input, start->number, err, RES_E_LIMIT,
                                "has more than the limit of %u columns", RES_MAX_COLUMNS);
    if (record->status != RES_OK || !record->is_complete)
        return res_fail(err, RES_E_CORRUPT,
                        "%s: line %" PRIu64
                        ", column %zu: a quote opens the cell but does not end it",
                        start->input->name, start->number, record->cells.count + 1);
    return RES_OK;
}

res_status res_text_record_split(res_text_record *record, const res_lines *lines, char separator,
                                 res_error *err)
{
    RES_TRY(res_lines_check(lines, err));
    begin_record(record, separator);
    feed(record, lines->text, lines->size);
    csv_fini(&record->parser, take_cell, take_end, record);
    record->is_complete = true;
    return explain(record, lines, err);
}

res_status res_text_record_read(res_text_record *record, res_lines *lines, char separator,
                                res_error *err)
{
    const res_lines start = *lines;
    begin_record(record, separator);
    do {
        RES_TRY(res_lines_check(lines, err));
        feed(record, lines->text, (size_t)(lines->next - lines->text));
        if (lines->next == lines->text + lines->size)
            feed(record, "\n", 1);
        /* Bare quotes are common, but a stray one must not swallow the rows below it. */
        csv_set_opts(&record->parser, CSV_STRICT);
    } while (!record->is_complete && record->status == RES_OK &&
             (size_t)(lines->next - start.text) <= RES_MAX_RECORD_BYTES && step(lines));
    return explain(record, &start, err);
}

bool res_text_header_find(const res_input *input, const char *separators, res_header_matcher *judge,
                          res_text_header *out)
{
    RES_SCOPED(res_text_record_deinit) res_text_record record = {0};
    res_header_match best = RES_UNLIKE;
    size_t best_width = 0;
    res_lines lines = res_lines_of(input);
    while (best != RES_CERTAIN && res_lines_next_in_head(&lines)) {
        if (lines.size >= 2 && memcmp(lines.text, "# ", 2) == 0)
            continue;
        for (const char *separator = separators; *separator; separator++) {
            bool line_is_taken = best != RES_UNLIKE && out->lines.number == lines.number;
            if (!memchr(lines.text, *separator, lines.size) ||
                res_text_record_split(&record, &lines, *separator, NULL) != RES_OK)
                continue;
            res_header_match likeness = judge(&record);
            if (likeness > best ||
                (line_is_taken && likeness == best && record.cells.count > best_width)) {
                best = likeness;
                best_width = record.cells.count;
                *out = (res_text_header){lines, *separator};
            }
        }
    }
    return best != RES_UNLIKE;
}

/* ---- Names of columns ---- */

static int fold(char letter)
{
    if (letter == '_' || letter == '-')
        return ' ';
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static bool is_in_word(char letter)
{
    return (fold(letter) >= 'a' && fold(letter) <= 'z') || (letter >= '0' && letter <= '9');
}

static bool begins_with_name(const char *text, const char *names, bool up_to_the_end)
{
    while (*names) {
        size_t length = strcspn(names, "|");
        size_t same = 0;
        while (same < length && fold(text[same]) == fold(names[same]))
            same++;
        const char *rest = text + same;
        if (same == length && (up_to_the_end ? !rest[strspn(rest, " ")] : !is_in_word(*rest)))
            return true;
        names += length + (names[length] == '|');
    }
    return false;
}

bool res_name_is(const char *cell, const char *names)
{
    return begins_with_name(cell + strspn(cell, " "), names, true);
}

bool res_name_has(const char *cell, const char *names)
{
    for (const char *at = cell; *at; at++) {
        if ((at == cell || !is_in_word(at[-1])) && begins_with_name(at, names, false))
            return true;
    }
    return false;
}
