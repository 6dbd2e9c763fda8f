/* The lines and delimited records of a text input, with their line numbers. */
#ifndef FORMAT_SUPPORT_TEXT_RECORDS_H
#define FORMAT_SUPPORT_TEXT_RECORDS_H

#include "format_support/input.h"
#include "format_support/text/slice.h"

#include "support/arena.h"
#include "support/vec.h"

#include <csv.h>
#include <inttypes.h>

#define RES_MAX_COLUMNS 8192U
#define RES_MAX_RECORD_BYTES (64U << 20)
#define RES_MAX_LIST_ITEMS (1U << 20) /* frames of a stack, or items of another list in a cell */

/* How far into a file recognisers look, and so how long a title may be. */
#define RES_HEAD_LINES 100U

/* A line ends with LF, CRLF or CR. `text` is the current one, without its ending and no NUL. */
typedef struct res_lines {
    const res_input *input;
    const char *text;
    size_t size;
    uint64_t number;
    const char *next;
} res_lines;

/* Starts before the first line, behind any UTF-8 byte-order mark. */
res_lines res_lines_of(const res_input *input);

static inline res_slice res_lines_slice(const res_lines *lines)
{
    return (res_slice){lines->text, lines->text + lines->size};
}

/* Moves to the next line that is not blank. False at the end. */
bool res_lines_next(res_lines *lines);

/* The same for recognisers: also false past the head of the file, and at binary data. */
bool res_lines_next_in_head(res_lines *lines);

/* Refuses a current line that is binary data or too long. Past the head, it also cancels. */
RES_MUST_USE res_status res_lines_check(const res_lines *lines, res_error *err);

/* Tells the listener now and then how far the lines have come, and gives their memory back. */
void res_lines_report_progress(const res_lines *lines);

#define res_fail_at_line(input, line, err, status, ...)                                            \
    (res_error_set(err, status, __VA_ARGS__),                                                      \
     res_error_prefix(err, "%s: line %" PRIu64, (input)->name, (uint64_t)(line)), (status))

/* The cells of one record. A zeroed one is ready for use. */
typedef struct res_text_record {
    RES_VEC(char *) cells; /* without the empty ones at the end; they live until the next read */
    struct csv_parser parser;
    res_arena arena;
    res_status status;
    bool is_complete;
} res_text_record;

void res_text_record_deinit(res_text_record *record);

/* "" past the last cell. */
const char *res_text_record_cell(const res_text_record *record, size_t index);

/* Splits the current line alone, for formats whose quotes need not pair up. */
RES_MUST_USE res_status res_text_record_split(res_text_record *record, const res_lines *lines,
                                              char separator, res_error *err);

/* Reads the record that begins at the current line, moving on while a quoted cell is open. */
RES_MUST_USE res_status res_text_record_read(res_text_record *record, res_lines *lines,
                                             char separator, res_error *err);

typedef enum res_header_match { RES_UNLIKE, RES_POSSIBLE, RES_CERTAIN } res_header_match;
typedef res_header_match res_header_matcher(const res_text_record *record);

typedef struct res_text_header {
    res_lines lines; /* at the header */
    char separator;
} res_text_header;

#define RES_USUAL_SEPARATORS ",\t;|"
/* For tools that let their users pick one. */
#define RES_ALL_SEPARATORS RES_USUAL_SEPARATORS "$#@~^!"

/* Finds the first line of the file's head that `judge` likes best, comments aside, and the one of
 * `separators` that splits it into the most cells. */
bool res_text_header_find(const res_input *input, const char *separators, res_header_matcher *judge,
                          res_text_header *out);

/* Whether a cell is one of `names`, which are in lower case and joined by '|'. Letter case, spaces
 * around the cell, and the difference between ' ', '_' and '-' do not count. */
bool res_name_is(const char *cell, const char *names);

/* The same for any run of whole words in the cell. */
bool res_name_has(const char *cell, const char *names);

#endif
