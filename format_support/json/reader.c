#include "format_support/json/reader.h"

#include "support/formatting.h"

enum { HEAD_BYTES = 256 << 10, SURE_DIGITS = 18 };

static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";

res_status res_json_fail(res_json_reader *json, res_status status, const char *format, ...)
{
    if (json->status != RES_OK)
        return json->status;
    char cause[sizeof json->err->message];
    RES_FORMAT_INTO(cause, format);
    json->status = res_fail(json->err, status, "%s", cause);
    res_json_prefix_place(json->input, json->token.place, json->err);
    return status;
}

static const char *token_text(const res_json_reader *json)
{
    return json->status == RES_OK ? json->batch.texts + json->token.text : "";
}

static bool advance(res_json_reader *json)
{
    if (json->status == RES_OK && json->next == json->batch.count) {
        json->status = res_json_lexer_next(json->lexer, &json->batch, json->err);
        json->next = 0;
    }
    if (json->status != RES_OK)
        return false;
    json->token = json->batch.tokens[json->next++];
    return true;
}

static size_t skip_space(const res_input *input, size_t at)
{
    while (at < input->size && input->bytes[at] && strchr(" \t\r\n", input->bytes[at]))
        at++;
    return at;
}

static size_t find_start(const res_input *input)
{
    size_t size = strlen(BYTE_ORDER_MARK);
    bool has_mark = input->size >= size && memcmp(input->bytes, BYTE_ORDER_MARK, size) == 0;
    return skip_space(input, has_mark ? size : 0);
}

void res_json_reader_init_at(res_json_reader *json, const res_input *input, size_t mark,
                             res_error *err)
{
    *json = (res_json_reader){input, err};
    json->status = res_json_lexer_create(input, mark, &json->lexer, err);
    advance(json);
}

void res_json_reader_init(res_json_reader *json, const res_input *input, res_error *err)
{
    res_json_reader_init_at(json, input, find_start(input), err);
}

void res_json_reader_deinit(res_json_reader *json)
{
    res_json_lexer_destroy(json->lexer);
    res_vec_deinit(&json->key);
}

res_status res_json_finish(res_json_reader *json)
{
    RES_TRY(json->status);
    json->token.place = skip_space(json->input, json->token.place + 1);
    if (json->token.place < json->input->size)
        return res_json_fail(json, RES_E_CORRUPT,
                             "more follows the end of the JSON; give joined files one by one");
    return RES_OK;
}

/* ---- Walking ---- */

static void fail_for_kind(res_json_reader *json, res_json_kind wanted)
{
    static const char *const names[] = {
        [RES_JSON_NULL] = "null or NaN", [RES_JSON_BOOLEAN] = "true or false",
        [RES_JSON_NUMBER] = "a number",  [RES_JSON_TEXT] = "a text",
        [RES_JSON_ARRAY] = "an array",   [RES_JSON_OBJECT] = "an object",
        [RES_JSON_KEY] = "a key",        [RES_JSON_CLOSE] = "the end of a list"};
    res_json_fail(json, RES_E_CORRUPT, "expected %s, but found %s", names[wanted],
                  names[json->token.kind]);
}

uint32_t res_json_enter(res_json_reader *json, res_json_kind kind)
{
    if (json->token.kind == kind)
        return json->token.depth + 1;
    if (json->token.kind != RES_JSON_NULL)
        fail_for_kind(json, kind);
    return 0;
}

static void keep_key(res_json_reader *json)
{
    const char *key = token_text(json);
    json->key.count = 0;
    json->status = res_vec_append(&json->key, key, strlen(key) + 1, json->err);
}

bool res_json_next(res_json_reader *json, uint32_t depth)
{
    while (depth && advance(json)) {
        if (json->token.depth != depth)
            continue;
        if (json->token.kind != RES_JSON_KEY)
            return json->token.kind != RES_JSON_CLOSE;
        keep_key(json);
    }
    return false;
}

void res_json_mark(res_json_reader *json, size_t *mark)
{
    if (*mark)
        res_json_fail(json, RES_E_CORRUPT, "\"%s\" comes twice", res_json_last_key(json));
    if (res_json_enter(json, RES_JSON_ARRAY))
        *mark = json->token.place;
}

uint64_t res_json_count(res_json_reader *json)
{
    uint64_t count = 0;
    RES_JSON_EACH(json, RES_JSON_ARRAY) {
        count++;
        if (json->token.kind == RES_JSON_NUMBER && json->next == json->batch.count)
            count += res_json_lexer_skip_numbers(json->lexer);
    }
    return count;
}

/* ---- Values ---- */

const char *res_json_string(res_json_reader *json)
{
    if (json->token.kind != RES_JSON_TEXT && json->token.kind != RES_JSON_NULL)
        fail_for_kind(json, RES_JSON_TEXT);
    if (strlen(token_text(json)) > RES_MAX_TEXT_BYTES)
        res_json_fail(json, RES_E_LIMIT, "a text is past the limit of %u bytes",
                      RES_MAX_TEXT_BYTES);
    return token_text(json);
}

const char *res_json_keep_string(res_json_reader *json, res_arena *arena)
{
    const char *text = res_json_string(json);
    const char *copy = res_arena_copy(arena, text, strlen(text));
    if (!copy)
        json->status = res_fail_memory(json->err);
    return copy ? copy : "";
}

/* Nearly all numbers of a large file are short and whole. */
static bool read_plain_integer(const res_json_reader *json, int64_t *value)
{
    const char *text = token_text(json);
    size_t size = 0;
    for (*value = 0; size < SURE_DIGITS && text[size] >= '0' && text[size] <= '9'; size++)
        *value = *value * 10 + (text[size] - '0');
    return size && !text[size];
}

res_number res_json_number(res_json_reader *json)
{
    res_number number;
    const char *text = token_text(json);
    if (!text[strspn(text, "0123456789.+-eE")] && res_number_parse(text, '.', &number)) {
        number.suffix = "";
        return number;
    }
    if (json->token.kind == RES_JSON_NUMBER)
        res_json_fail(json, RES_E_OVERFLOW, "the number does not fit in 64 bits");
    fail_for_kind(json, RES_JSON_NUMBER);
    return (res_number){.suffix = ""};
}

static int64_t read_scaled(res_json_reader *json, uint32_t decimals, uint64_t *rounded)
{
    int64_t value;
    res_number number =
        read_plain_integer(json, &value) ? (res_number){value} : res_json_number(json);
    if (res_number_to_value(&number, decimals, &value, rounded))
        return value;
    res_json_fail(json, RES_E_OVERFLOW, "the number does not fit in 64 bits");
    return 0;
}

int64_t res_json_scaled(res_json_reader *json, uint32_t decimals)
{
    uint64_t rounded = 0;
    return read_scaled(json, decimals, &rounded);
}

int64_t res_json_integer(res_json_reader *json)
{
    uint64_t rounded = 0;
    int64_t value = read_scaled(json, 0, &rounded);
    if (rounded)
        res_json_fail(json, RES_E_CORRUPT, "expected a whole number");
    return json->status == RES_OK ? value : 0;
}

bool res_json_is_true(const res_json_reader *json)
{
    return json->token.kind == RES_JSON_BOOLEAN && *token_text(json);
}

/* ---- Recognising ---- */

static bool is_sign(const char *const *signs, const char *outer, const char *inner)
{
    for (; *signs; signs++) {
        size_t size = strcspn(*signs, "/");
        if (strncmp(*signs, outer, size) == 0 && !outer[size] &&
            (!(*signs)[size] || res_text_equals(*signs + size + 1, inner)))
            return true;
    }
    return false;
}

bool res_json_has_sign(const res_input *input, const char *const *signs)
{
    size_t start = find_start(input);
    if (start == input->size || input->bytes[start] != '{')
        return false;
    res_input head = *input;
    head.opts.cancel = (res_cancel){0}; /* a recogniser could not pass the wish on */
    RES_SCOPED(res_json_reader_deinit) res_json_reader json;
    res_json_reader_init(&json, &head, NULL);
    bool follows_key = false;
    while (advance(&json) && json.token.place < start + HEAD_BYTES) {
        res_json_token token = json.token;
        if (token.kind == RES_JSON_CLOSE && token.depth == 1)
            return false;
        if (token.kind == RES_JSON_KEY && token.depth == 1)
            keep_key(&json);
        const char *inner = "";
        if (token.kind == RES_JSON_KEY && token.depth > 1)
            inner = token_text(&json);
        else if (token.kind == RES_JSON_NUMBER && token.depth == 2 && !follows_key)
            inner = "#";
        if (is_sign(signs, res_json_last_key(&json), inner))
            return true;
        follows_key = token.kind == RES_JSON_KEY;
    }
    return false;
}
