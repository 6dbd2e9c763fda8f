/* Cuts a JSON value into tokens with yajl, a stretch of the input at a time. */
#ifndef FORMAT_SUPPORT_JSON_TOKENS_H
#define FORMAT_SUPPORT_JSON_TOKENS_H

#include "format_support/input.h"

typedef enum res_json_kind {
    RES_JSON_NULL, /* also NaN and Infinity, which are not JSON but are written all the same */
    RES_JSON_BOOLEAN,
    RES_JSON_NUMBER,
    RES_JSON_TEXT,
    RES_JSON_ARRAY,
    RES_JSON_OBJECT,
    RES_JSON_KEY,
    RES_JSON_CLOSE
} res_json_kind;

typedef struct res_json_token {
    size_t place;   /* of its last byte in the input */
    uint32_t text;  /* where its own begins in res_json_batch.texts */
    uint32_t depth; /* the arrays and objects around it; a closing bracket is inside its own */
    res_json_kind kind;
} res_json_token;

/* Lives until the next one is asked for. */
typedef struct res_json_batch {
    const res_json_token *tokens;
    size_t count;
    const char *texts;
} res_json_batch;

typedef struct res_json_lexer res_json_lexer;

/* The value begins at `start`, or after white space there. */
RES_MUST_USE res_status res_json_lexer_create(const res_input *input, size_t start,
                                              res_json_lexer **out, res_error *err);
void res_json_lexer_destroy(res_json_lexer *lexer);

/* Gives one token or more. All that precede a fault come before it is reported. */
RES_MUST_USE res_status res_json_lexer_next(res_json_lexer *lexer, res_json_batch *batch,
                                            res_error *err);

/* Where a batch has ended within a list: passes over some of the plain numbers that follow, without
 * checking them, and returns how many. The next number's text may then be cut. */
uint64_t res_json_lexer_skip_numbers(res_json_lexer *lexer);

/* Puts the input's name, and the line and column of a byte, in front of the message. */
void res_json_prefix_place(const res_input *input, size_t place, res_error *err);

#endif
