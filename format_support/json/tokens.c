#include "format_support/json/tokens.h"

#include "support/cancel.h"
#include "support/vec.h"

#include <setjmp.h>
#include <string.h>
#include <yajl/yajl_parse.h>

enum {
    FIRST_STEP_BYTES = 128, /* steps double, so that a short list costs little */
    STEP_BYTES = 32 << 10,
    MAX_TOKEN_BYTES = 16 << 20,
    MAX_DEPTH = 1 << 20,
    GIVE_BACK_BYTES = 4 << 20,
    ESCAPE_BYTES = 6,  /* as in \u00e9 */
    MAX_OVERHANG = 16, /* by which a stretch grows so as not to end inside an escape or a word */
    MAX_BLOCKS = 16    /* yajl holds eight at most */
};

struct res_json_lexer {
    const res_input *input;
    size_t start; /* of the stretch that yajl is reading */
    size_t end;
    size_t step;
    size_t given_back;
    bool is_in_text; /* at `end` */
    res_bytes stretch;

    yajl_handle parser;
    yajl_alloc_funcs allocator;
    void *blocks[MAX_BLOCKS];
    jmp_buf out_of_memory;

    uint32_t depth;
    RES_VEC(res_json_token) tokens;
    RES_VEC(char) texts;
    res_status status;
    res_error fault;
};

void res_json_prefix_place(const res_input *input, size_t place, res_error *err)
{
    if (!err)
        return;
    size_t line = 1;
    const uint8_t *start = input->bytes;
    const uint8_t *end = input->bytes + place;
    for (const uint8_t *found; (found = memchr(start, '\n', (size_t)(end - start))); line++)
        start = found + 1;
    res_error_prefix(err, "%s: line %zu, column %zu", input->name, line, (size_t)(end - start) + 1);
}

/* ---- Memory. yajl never checks for a failure, so one jumps out of it. ---- */

static void **find_block(res_json_lexer *lexer, const void *block)
{
    size_t i = 0;
    while (i < MAX_BLOCKS - 1 && lexer->blocks[i] != block)
        i++;
    return &lexer->blocks[i];
}

static void *resize_block(void *context, void *block, size_t size)
{
    res_json_lexer *lexer = context;
    void **slot = find_block(lexer, block);
    void *resized = realloc(block, size);
    if (!resized)
        longjmp(lexer->out_of_memory, 1);
    return *slot = resized;
}

static void *allocate_block(void *context, size_t size)
{
    return resize_block(context, NULL, size);
}

static void free_block(void *context, void *block)
{
    *find_block(context, block) = NULL;
    free(block);
}

res_status res_json_lexer_create(const res_input *input, size_t start, res_json_lexer **out,
                                 res_error *err)
{
    RES_TRY(res_allocate(out, 1, err));
    (*out)->input = input;
    (*out)->step = FIRST_STEP_BYTES;
    (*out)->end = (*out)->given_back = start;
    (*out)->allocator = (yajl_alloc_funcs){allocate_block, resize_block, free_block, *out};
    return RES_OK;
}

void res_json_lexer_destroy(res_json_lexer *lexer)
{
    if (!lexer)
        return;
    for (size_t i = 0; i < MAX_BLOCKS; i++)
        free(lexer->blocks[i]);
    res_vec_deinit(&lexer->stretch);
    res_vec_deinit(&lexer->tokens);
    res_vec_deinit(&lexer->texts);
    free(lexer);
}

/* ---- What yajl would refuse or garble is overwritten first, so that places stay. ---- */

static bool is_digit(uint8_t byte)
{
    return byte >= '0' && byte <= '9';
}

static bool begins_with(const uint8_t *at, size_t left, const char *word)
{
    return left >= strlen(word) && strncasecmp((const char *)at, word, strlen(word)) == 0;
}

/* Whether an escape is the half of a surrogate pair whose second digit is one of `digits`. */
static bool is_surrogate(const uint8_t *at, size_t left, const char *digits)
{
    return left >= ESCAPE_BYTES && begins_with(at, left, "\\ud") && at[3] && strchr(digits, at[3]);
}

/* NUL and half a surrogate pair become U+FFFD. Returns the bytes to step over. */
static size_t mend_escape(uint8_t *at, size_t left)
{
    static const uint8_t replacement[ESCAPE_BYTES] = {'\\', 'u', 'f', 'f', 'f', 'd'};
    if (is_surrogate(at, left, "89abAB") &&
        is_surrogate(at + ESCAPE_BYTES, left - ESCAPE_BYTES, "cdefCDEF"))
        return ESCAPE_BYTES + 2;
    if (!is_surrogate(at, left, "89abcdefABCDEF") && !begins_with(at, left, "\\u0000"))
        return left < 2 ? left : 2;
    memcpy(at, replacement, sizeof replacement);
    return ESCAPE_BYTES;
}

/* NaN and its like become an empty text, which take_text knows from a real one. */
static size_t mend_word(uint8_t *at, size_t left)
{
    static const char *const words[] = {"nan", "infinity", "inf"};
    size_t sign = *at == '-';
    for (size_t i = 0; i < RES_COUNT_OF(words) && sign < left && !is_digit(at[sign]); i++) {
        if (begins_with(at + sign, left - sign, words[i])) {
            size_t size = sign + strlen(words[i]);
            memset(at, ' ', size);
            at[0] = at[1] = '"';
            return size;
        }
    }
    return 1;
}

static res_status take_stretch(res_json_lexer *lexer, size_t wanted, res_error *err)
{
    size_t left = lexer->input->size - lexer->end;
    size_t size = left < wanted + MAX_OVERHANG ? left : wanted + MAX_OVERHANG;
    lexer->stretch.count = 0;
    RES_TRY(res_vec_append(&lexer->stretch, lexer->input->bytes + lexer->end, size, err));
    uint8_t *bytes = lexer->stretch.items;
    bool is_in_text = lexer->is_in_text;
    size_t at = 0;
    while (at < size && at < wanted) {
        uint8_t byte = bytes[at];
        if (is_digit(byte) || byte == ',') {
            at++;
            continue;
        }
        is_in_text ^= byte == '"';
        if (is_in_text)
            at += byte == '\\' ? mend_escape(bytes + at, size - at) : 1;
        else if (byte == '-' || (byte | ' ') == 'n' || (byte | ' ') == 'i')
            at += mend_word(bytes + at, size - at);
        else
            at++;
    }
    lexer->is_in_text = is_in_text;
    lexer->start = lexer->end;
    lexer->end += at;
    return RES_OK;
}

/* ---- yajl's callbacks, which return whether to go on ---- */

static size_t last_place(const res_json_lexer *lexer)
{
    size_t end = lexer->start + yajl_get_bytes_consumed(lexer->parser);
    return end > lexer->input->size ? lexer->input->size - 1 : end - (end > 0);
}

static res_status add_token(res_json_lexer *lexer, res_json_kind kind, const void *text,
                            size_t size, res_error *err)
{
    res_json_token token = {last_place(lexer), (uint32_t)lexer->texts.count, lexer->depth, kind};
    lexer->depth += kind == RES_JSON_ARRAY || kind == RES_JSON_OBJECT;
    lexer->depth -= kind == RES_JSON_CLOSE;
    if (lexer->depth > MAX_DEPTH)
        return res_fail(err, RES_E_LIMIT, "values are nested past the limit of %d", MAX_DEPTH);
    RES_TRY(res_vec_append(&lexer->texts, text, size, err));
    RES_TRY(res_vec_push(&lexer->texts, '\0', err));
    return res_vec_push(&lexer->tokens, token, err);
}

static int take(void *context, res_json_kind kind, const void *text, size_t size)
{
    res_json_lexer *lexer = context;
    lexer->status = add_token(lexer, kind, text, size, &lexer->fault);
    return lexer->status == RES_OK && lexer->depth > 0;
}

static int take_null(void *context)
{
    return take(context, RES_JSON_NULL, "", 0);
}

static int take_boolean(void *context, int value)
{
    return take(context, RES_JSON_BOOLEAN, "true", value ? strlen("true") : 0);
}

static int take_number(void *context, const char *text, size_t size)
{
    return take(context, RES_JSON_NUMBER, text, size);
}

static int take_text(void *context, const unsigned char *text, size_t size)
{
    const res_json_lexer *lexer = context;
    bool is_word = !size && lexer->input->bytes[last_place(lexer)] != '"';
    return take(context, is_word ? RES_JSON_NULL : RES_JSON_TEXT, text, size);
}

static int take_key(void *context, const unsigned char *text, size_t size)
{
    return take(context, RES_JSON_KEY, text, size);
}

static int take_object(void *context)
{
    return take(context, RES_JSON_OBJECT, "", 0);
}

static int take_array(void *context)
{
    return take(context, RES_JSON_ARRAY, "", 0);
}

static int take_close(void *context)
{
    return take(context, RES_JSON_CLOSE, "", 0);
}

static const yajl_callbacks callbacks = {.yajl_null = take_null,
                                         .yajl_boolean = take_boolean,
                                         .yajl_number = take_number,
                                         .yajl_string = take_text,
                                         .yajl_start_map = take_object,
                                         .yajl_map_key = take_key,
                                         .yajl_end_map = take_close,
                                         .yajl_start_array = take_array,
                                         .yajl_end_array = take_close};

/* ---- Parsing ---- */

static res_status parse_stretch(res_json_lexer *lexer, res_error *err)
{
    if (setjmp(lexer->out_of_memory))
        return res_fail_memory(err);
    if (!lexer->parser) {
        lexer->parser = yajl_alloc(&callbacks, &lexer->allocator, lexer);
        yajl_config(lexer->parser, yajl_dont_validate_strings, 1); /* names are bytes */
    }
    if (yajl_parse(lexer->parser, lexer->stretch.items, lexer->end - lexer->start) !=
        yajl_status_error)
        return lexer->status;
    const char *message = (const char *)yajl_get_error(lexer->parser, 0, NULL, 0);
    const char *cause = strstr(message, ": ");
    cause = cause ? cause + 2 : message;
    size_t size = strcspn(cause, "\n");
    size -= size && cause[size - 1] == '.';
    return res_fail(err, RES_E_CORRUPT, "not valid JSON: %.*s", (int)size, cause);
}

/* `waited` bytes have given no token. yajl starts such a token anew with each stretch, so these
 * double. */
static res_status read_stretch(res_json_lexer *lexer, size_t waited, res_error *err)
{
    const res_input *input = lexer->input;
    RES_TRY(res_cancel_check(&input->opts.cancel, err));
    if (lexer->end - lexer->given_back >= GIVE_BACK_BYTES)
        res_input_give_back(input, lexer->given_back = lexer->end);
    res_status status;
    size_t place = lexer->end - waited;
    if (lexer->end == input->size) {
        place = input->size - 1;
        status = res_fail(err, RES_E_CORRUPT, "the file ends in the middle of its JSON");
    } else if (waited >= MAX_TOKEN_BYTES) {
        status = res_fail(err, RES_E_LIMIT, "a value is past the limit of %d MiB",
                          MAX_TOKEN_BYTES >> 20);
    } else {
        size_t wanted = waited > lexer->step ? waited : lexer->step;
        size_t allowed = MAX_TOKEN_BYTES - waited;
        RES_TRY(take_stretch(lexer, wanted < allowed ? wanted : allowed, err));
        lexer->step *= lexer->step < STEP_BYTES ? 2 : 1;
        status = parse_stretch(lexer, err);
        if (status == RES_OK || status == RES_E_NO_MEMORY)
            return status;
        place = last_place(lexer);
    }
    res_json_prefix_place(input, place, err);
    return status;
}

res_status res_json_lexer_next(res_json_lexer *lexer, res_json_batch *batch, res_error *err)
{
    lexer->tokens.count = lexer->texts.count = 0;
    for (size_t first = lexer->end; !lexer->tokens.count && lexer->status == RES_OK;)
        lexer->status = read_stretch(lexer, lexer->end - first, &lexer->fault);
    *batch = (res_json_batch){lexer->tokens.items, lexer->tokens.count, lexer->texts.items};
    return batch->count ? RES_OK : res_fail(err, lexer->status, "%s", lexer->fault.message);
}

/* yajl is within a number, which it will take to end at the last comma that is passed. */
uint64_t res_json_lexer_skip_numbers(res_json_lexer *lexer)
{
    const uint8_t *bytes = lexer->input->bytes;
    if (lexer->status != RES_OK || lexer->is_in_text || !is_digit(bytes[lexer->end - 1]))
        return 0;
    size_t left = lexer->input->size - lexer->end;
    size_t end = lexer->end + (left < GIVE_BACK_BYTES ? left : GIVE_BACK_BYTES);
    uint64_t commas = 0;
    for (size_t at = lexer->end; at < end; at++) {
        if (bytes[at] == ',') {
            commas++;
            lexer->end = at;
        } else if (!is_digit(bytes[at]) && bytes[at] != '-' && bytes[at] != '.') {
            break;
        }
    }
    return commas - (commas > 0);
}
