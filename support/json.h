/* Streams JSON. json-c spells the text; as its objects, the columns of samples would take over
 * a hundred bytes a number. */
#ifndef SUPPORT_JSON_H
#define SUPPORT_JSON_H

#include "support/error.h"

#include <stdio.h>

/* Every value is a member called `key`, which needs no escapes, or an element if that is NULL. */
typedef struct res_json {
    FILE *out;
    bool needs_comma;
    bool lacked_memory;
} res_json;

/* `bracket` is one of { [ or, to close, of } ]. */
void res_json_open(res_json *json, const char *key, char bracket);
void res_json_close(res_json *json, char bracket);

/* `value` is JSON already. */
void res_json_literal(res_json *json, const char *key, const char *value);

/* NULL is a text for which memory ran out. */
void res_json_text(res_json *json, const char *key, const char *text);

/* Begins a member whose name is any text. Its value follows, with NULL for a key. */
void res_json_key(res_json *json, const char *name);

/* Writes value / 10^scale exactly. */
void res_json_decimal(res_json *json, const char *key, int64_t value, uint32_t scale);

/* An array that holds the same literal `count` times. */
void res_json_repeat(res_json *json, const char *key, const char *value, size_t count);

#endif
