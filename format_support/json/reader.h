/* Walks a JSON input value by value, in memory that does not grow with it:
 *
 *     RES_JSON_EACH(json, RES_JSON_OBJECT) {
 *         if (res_json_key_is(json, "id"))
 *             id = res_json_integer(json);
 *     }
 *     RES_TRY(json->status);
 *
 * Values that nobody asks for are passed over. The first fault stays in `status`, with its place
 * in the message; from then on loops end and values are 0 or "". */
#ifndef FORMAT_SUPPORT_JSON_READER_H
#define FORMAT_SUPPORT_JSON_READER_H

#include "format_support/json/tokens.h"
#include "format_support/text/number.h"
#include "support/arena.h"
#include "support/text.h"
#include "support/vec.h"

typedef struct res_json_reader {
    const res_input *input;
    res_error *err;
    res_status status;
    res_json_token token; /* the current value, or its opening bracket */
    RES_VEC(char) key;    /* the last one met */
    res_json_lexer *lexer;
    res_json_batch batch;
    size_t next; /* in the batch */
} res_json_reader;

/* Starts at the input's one value, behind any byte-order mark. */
void res_json_reader_init(res_json_reader *json, const res_input *input, res_error *err);

/* Starts at an array that res_json_mark has found. */
void res_json_reader_init_at(res_json_reader *json, const res_input *input, size_t mark,
                             res_error *err);

/* Also takes a zeroed reader. */
void res_json_reader_deinit(res_json_reader *json);

/* After the input's one value has been walked: its status, or a failure if more follows. */
RES_MUST_USE res_status res_json_finish(res_json_reader *json);

/* The depth of what is inside the current value, which must be a `kind`; null is an empty one. */
uint32_t res_json_enter(res_json_reader *json, res_json_kind kind);

/* Moves to the next member or element at `depth`. False when there is none. */
bool res_json_next(res_json_reader *json, uint32_t depth);

#define RES_JSON_PASTE(a, b) a##b
#define RES_JSON_DEPTH(line) RES_JSON_PASTE(depth_, line)
#define RES_JSON_EACH(json, kind)                                                                  \
    for (uint32_t RES_JSON_DEPTH(__LINE__) = res_json_enter(json, kind);                           \
         res_json_next(json, RES_JSON_DEPTH(__LINE__));)

static inline const char *res_json_last_key(const res_json_reader *json)
{
    return json->key.count ? json->key.items : "";
}

static inline bool res_json_key_is(const res_json_reader *json, const char *key)
{
    return res_text_equals(res_json_last_key(json), key);
}

/* The current value, which lives until the reader moves. Null is "". */
const char *res_json_string(res_json_reader *json);

/* The same, as a copy in `arena`. */
const char *res_json_keep_string(res_json_reader *json, res_arena *arena);

/* These also take a number that is written as a text. */
res_number res_json_number(res_json_reader *json);
int64_t res_json_integer(res_json_reader *json);

/* The number times 10^decimals, rounded. */
int64_t res_json_scaled(res_json_reader *json, uint32_t decimals);

bool res_json_is_true(const res_json_reader *json);

/* Notes where the current array is, so that it can be read once what it refers to is known, or
 * beside another. *mark must still be 0, and stays so for null. */
void res_json_mark(res_json_reader *json, size_t *mark);

/* Walks the current array only for its length. Faults among its numbers may go unnoticed. */
uint64_t res_json_count(res_json_reader *json);

/* Records a fault at the current value, unless there is one already. Returns the first. */
res_status res_json_fail(res_json_reader *json, res_status status, const char *format, ...)
    RES_PRINTF(3);

/* For recognisers: whether the head of the input is an object that has one of `signs`, which end
 * with NULL. "a" is its member a, "a/b" a member b anywhere within a, and "a/#" a number in the
 * array a. */
bool res_json_has_sign(const res_input *input, const char *const *signs);

#endif
