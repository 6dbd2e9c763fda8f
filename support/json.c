#include "support/json.h"

#include "support/utf8.h"

#include <json.h>

RES_DEFINE_SCOPED(json_object, json_object_put)

void res_json_literal(res_json *json, const char *key, const char *value)
{
    if (json->needs_comma)
        putc_unlocked(',', json->out);
    if (key)
        fprintf(json->out, "\"%s\":", key);
    fputs_unlocked(value, json->out);
    json->needs_comma = true;
}

void res_json_open(res_json *json, const char *key, char bracket)
{
    res_json_literal(json, key, (char[]){bracket, '\0'});
    json->needs_comma = false;
}

void res_json_close(res_json *json, char bracket)
{
    putc_unlocked(bracket, json->out);
    json->needs_comma = true;
}

void res_json_text(res_json *json, const char *key, const char *text)
{
    RES_AUTO_FREE char *valid = text ? res_utf8_repair(text) : NULL;
    RES_SCOPED(json_object_put_scoped)
    json_object *string = valid ? json_object_new_string(valid) : NULL;
    const char *spelled =
        string ? json_object_to_json_string_ext(string, JSON_C_TO_STRING_NOSLASHESCAPE) : NULL;
    json->lacked_memory |= !spelled;
    res_json_literal(json, key, spelled ? spelled : "null");
}

void res_json_key(res_json *json, const char *name)
{
    res_json_text(json, NULL, name);
    putc_unlocked(':', json->out);
    json->needs_comma = false;
}

void res_json_decimal(res_json *json, const char *key, int64_t value, uint32_t scale)
{
    char text[RES_DECIMAL_SIZE];
    res_json_literal(json, key, res_decimal_format(value, scale, 1, text));
}

void res_json_repeat(res_json *json, const char *key, const char *value, size_t count)
{
    res_json_open(json, key, '[');
    for (size_t i = 0; i < count; i++)
        res_json_literal(json, NULL, value);
    res_json_close(json, ']');
}
