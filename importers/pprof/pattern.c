#include "importers/pprof/pattern.h"

#include "support/text.h"

#include <ctype.h>
#include <result/model.h>

enum { MAX_STEPS = 1 << 15, MAX_NESTING = 64, MAX_REPEAT = 1000, MAX_WORK = 1 << 28 };
enum { ASCII_END = 0x80, FIRST_LEAD_BYTE = 0xc0, BYTE_END = 0x100, UNBOUNDED = -1 };

typedef struct byte_set {
    uint8_t bits[BYTE_END / 8];
} byte_set;

typedef enum step_kind { TAKE, FORK, JUMP, AT_START, AT_END, AT_EDGE, OFF_EDGE, ACCEPT } step_kind;

/* Jumps are relative, so that steps can be moved and copied. A fork also goes on to the next. */
typedef struct res_pattern_step {
    step_kind kind;
    int32_t distance;
    byte_set bytes;
    uint64_t reached_at;
} step;

typedef struct parser {
    res_pattern *pattern;
    const char *at;
    unsigned nesting;
    bool ignores_case;
} parser;

/* ---- Sets of bytes ---- */

static bool has_byte(const byte_set *set, unsigned byte)
{
    return set->bits[byte / 8] >> byte % 8 & 1;
}

static void add_range(byte_set *set, unsigned first, unsigned last)
{
    for (unsigned byte = first; byte <= last; byte++)
        set->bits[byte / 8] |= (uint8_t)(1U << byte % 8);
}

/* Adds what `other` has, or lacks. A character beyond ASCII stands as its first byte. */
static void add_set(byte_set *set, const byte_set *other, bool is_negated)
{
    for (unsigned byte = 0; byte < BYTE_END; byte++) {
        if (has_byte(other, byte) != is_negated && (byte < ASCII_END || byte >= FIRST_LEAD_BYTE))
            add_range(set, byte, byte);
    }
}

static bool add_class(byte_set *set, const char *name, size_t length, bool is_negated)
{
    /* Each class is a list of first and last characters. */
    static const res_pair classes[] = {{"d", "09"},          {"s", "\t\n\f\r  "},
                                       {"w", "09AZ__az"},    {"alnum", "09AZaz"},
                                       {"alpha", "AZaz"},    {"ascii", "\1\177"},
                                       {"blank", "\t\t  "},  {"cntrl", "\1\37\177\177"},
                                       {"digit", "09"},      {"graph", "!~"},
                                       {"lower", "az"},      {"print", " ~"},
                                       {"space", "\t\r  "},  {"punct", "!/:@[`{~"},
                                       {"word", "09AZ__az"}, {"upper", "AZ"},
                                       {"xdigit", "09AFaf"}};
    for (size_t i = 0; i < RES_COUNT_OF(classes); i++) {
        if (strlen(classes[i].key) != length || strncasecmp(classes[i].key, name, length) != 0)
            continue;
        byte_set members = {0};
        for (const char *range = classes[i].value; *range; range += 2)
            add_range(&members, (unsigned)range[0], (unsigned)range[1]);
        add_set(set, &members, is_negated);
        return true;
    }
    return false;
}

static void add_other_case(const parser *parse, byte_set *set)
{
    for (unsigned upper = 'A'; parse->ignores_case && upper <= 'Z'; upper++) {
        unsigned lower = upper + 'a' - 'A';
        if (has_byte(set, upper) || has_byte(set, lower)) {
            add_range(set, upper, upper);
            add_range(set, lower, lower);
        }
    }
}

/* ---- Building steps ---- */

static res_status refuse(const parser *parse, const char *what, res_error *err)
{
    return res_fail(err, RES_E_UNSUPPORTED, "%s at '%.12s'", what, parse->at);
}

static int32_t step_count(const parser *parse)
{
    return (int32_t)parse->pattern->steps.count;
}

static res_status insert(parser *parse, int32_t at, step added, res_error *err)
{
    int32_t count = step_count(parse);
    if (count == MAX_STEPS)
        return res_fail(err, RES_E_UNSUPPORTED, "it is past the limit of %d steps", MAX_STEPS);
    RES_TRY(res_vec_push(&parse->pattern->steps, added, err));
    step *steps = parse->pattern->steps.items;
    memmove(steps + at + 1, steps + at, (size_t)(count - at) * sizeof *steps);
    steps[at] = added;
    return RES_OK;
}

static res_status append(parser *parse, step added, res_error *err)
{
    return insert(parse, step_count(parse), added, err);
}

static res_status append_byte(parser *parse, unsigned byte, res_error *err)
{
    step take = {TAKE};
    add_range(&take.bytes, byte, byte);
    add_other_case(parse, &take.bytes);
    return append(parse, take, err);
}

/* Takes one character of `set`, or one that is not in it. */
static res_status append_set(parser *parse, byte_set set, bool is_negated, res_error *err)
{
    step first = {TAKE};
    step rest = {TAKE};
    add_other_case(parse, &set);
    add_set(&first.bytes, &set, is_negated);
    add_range(&rest.bytes, ASCII_END, FIRST_LEAD_BYTE - 1);
    RES_TRY(append(parse, first, err));
    if (!has_byte(&first.bytes, FIRST_LEAD_BYTE))
        return RES_OK;
    RES_TRY(append(parse, (step){FORK, 3}, err));
    RES_TRY(append(parse, rest, err));
    return append(parse, (step){JUMP, -2}, err);
}

/* Repeats the steps from `start` on. */
static res_status repeat(parser *parse, int32_t start, long least, long most, res_error *err)
{
    int32_t size = step_count(parse) - start;
    long copies = most == UNBOUNDED ? least + 1 : most;
    RES_AUTO_VEC RES_VEC(step) body = {0};
    if (!size)
        return refuse(parse, "nothing to repeat", err);
    RES_TRY(res_vec_append(&body, parse->pattern->steps.items + start, (size_t)size, err));
    parse->pattern->steps.count = (size_t)start;
    for (long copy = 0; copy < copies; copy++) {
        if (copy >= least)
            RES_TRY(append(parse, (step){FORK, size + 1 + (most == UNBOUNDED)}, err));
        for (size_t i = 0; i < body.count; i++)
            RES_TRY(append(parse, body.items[i], err));
    }
    parse->pattern->work += (uint64_t)((copies + 1) * size);
    if (parse->pattern->work > MAX_WORK / 64)
        return refuse(parse, "too many repetitions", err);
    return most == UNBOUNDED ? append(parse, (step){JUMP, -size - 1}, err) : RES_OK;
}

/* ---- Parsing ---- */

static bool skip(parser *parse, const char *text)
{
    bool is_there = res_text_starts_with(parse->at, text);
    if (is_there)
        parse->at += strlen(text);
    return is_there;
}

static bool skip_class_escape(parser *parse, byte_set *set)
{
    const char *at = parse->at;
    if (at[0] != '\\' || !add_class(set, at + 1, 1, at[1] < 'a'))
        return false;
    parse->at += 2;
    return true;
}

static bool skip_named_class(parser *parse, byte_set *set)
{
    if (!res_text_starts_with(parse->at, "[:"))
        return false;
    bool is_negated = parse->at[2] == '^';
    const char *name = parse->at + 2 + is_negated;
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz");
    if (!res_text_starts_with(name + length, ":]") || !add_class(set, name, length, is_negated))
        return false;
    parse->at = name + length + 2;
    return true;
}

/* One ASCII character, plain or escaped. */
static res_status parse_character(parser *parse, unsigned *character, res_error *err)
{
    static const char letters[] = "afnrtv";
    const char *at = parse->at;
    bool is_escaped = *at == '\\';
    at += is_escaped;
    *character = (unsigned char)*at;
    if (!*at)
        return refuse(parse, "an early end", err);
    if (is_escaped && strchr(letters, *at)) {
        *character = (unsigned char)"\a\f\n\r\t\v"[strchr(letters, *at) - letters];
    } else if (is_escaped && *at == 'x' && isxdigit((uint8_t)at[1]) && isxdigit((uint8_t)at[2])) {
        *character = (unsigned)strtoul((char[]){at[1], at[2], '\0'}, NULL, 16);
        at += 2;
    } else if (is_escaped && isalnum((uint8_t)*at)) {
        return refuse(parse, "an unknown escape", err);
    }
    if (*character >= ASCII_END)
        return refuse(parse, "a class or escape beyond ASCII", err);
    parse->at = at + 1;
    return RES_OK;
}

static res_status parse_brackets(parser *parse, res_error *err)
{
    byte_set set = {0};
    bool is_negated = skip(parse, "^");
    do {
        if (skip_named_class(parse, &set) || skip_class_escape(parse, &set))
            continue;
        unsigned first;
        RES_TRY(parse_character(parse, &first, err));
        unsigned last = first;
        if (!res_text_starts_with(parse->at, "-]") && skip(parse, "-"))
            RES_TRY(parse_character(parse, &last, err));
        if (last < first)
            return refuse(parse, "a backward range", err);
        add_range(&set, first, last);
    } while (!skip(parse, "]"));
    return append_set(parse, set, is_negated, err);
}

static res_status parse_choice(parser *parse, res_error *err);

static res_status parse_group(parser *parse, res_error *err)
{
    bool outer_ignores_case = parse->ignores_case;
    if (skip(parse, "?P<") || skip(parse, "?<")) {
        while (isalnum((uint8_t)*parse->at) || *parse->at == '_')
            parse->at++;
        if (!skip(parse, ">"))
            return refuse(parse, "a malformed name", err);
    } else if (skip(parse, "?")) {
        /* The other flags concern line ends and greed, which do not matter to a whole name. */
        for (bool is_on = true; *parse->at && strchr("imsU-", *parse->at); parse->at++) {
            is_on &= *parse->at != '-';
            if (*parse->at == 'i')
                parse->ignores_case = is_on;
        }
        if (skip(parse, ")"))
            return RES_OK;
        if (!skip(parse, ":"))
            return refuse(parse, "an unknown flag", err);
    }
    if (++parse->nesting > MAX_NESTING)
        return refuse(parse, "too deep a nesting", err);
    RES_TRY(parse_choice(parse, err));
    parse->nesting--;
    parse->ignores_case = outer_ignores_case;
    return skip(parse, ")") ? RES_OK : refuse(parse, "a missing )", err);
}

/* The bytes of one character, whatever they mean otherwise. */
static res_status parse_verbatim(parser *parse, res_error *err)
{
    do
        RES_TRY(append_byte(parse, (uint8_t)*parse->at++, err));
    while (((uint8_t)*parse->at & FIRST_LEAD_BYTE) == ASCII_END);
    return RES_OK;
}

/* Sets *start to the first step that a repetition after the atom would apply to. */
static res_status parse_atom(parser *parse, int32_t *start, res_error *err)
{
    static const struct {
        const char *text;
        step_kind kind;
    } anchors[] = {{"^", AT_START}, {"\\A", AT_START}, {"$", AT_END},
                   {"\\z", AT_END}, {"\\b", AT_EDGE},  {"\\B", OFF_EDGE}};
    byte_set set = {0};
    *start = step_count(parse);
    for (size_t i = 0; i < RES_COUNT_OF(anchors); i++) {
        if (skip(parse, anchors[i].text))
            return append(parse, (step){anchors[i].kind}, err);
    }
    if (skip(parse, "("))
        return parse_group(parse, err);
    if (skip(parse, "["))
        return parse_brackets(parse, err);
    if (skip(parse, "."))
        return append_set(parse, set, true, err);
    if (skip_class_escape(parse, &set))
        return append_set(parse, set, false, err);
    if (skip(parse, "\\Q")) {
        while (*parse->at && !skip(parse, "\\E")) {
            *start = step_count(parse);
            RES_TRY(parse_verbatim(parse, err));
        }
        return RES_OK;
    }
    if (*parse->at != '\\')
        return parse_verbatim(parse, err);
    unsigned character;
    RES_TRY(parse_character(parse, &character, err));
    return append_byte(parse, character, err);
}

/* A brace that starts no count is an ordinary character. */
static bool skip_repetition(parser *parse, long *least, long *most)
{
    *least = *parse->at == '+';
    *most = *parse->at == '?' ? 1 : UNBOUNDED;
    if (skip(parse, "*") || skip(parse, "+") || skip(parse, "?"))
        return true;
    if (parse->at[0] != '{' || !isdigit((uint8_t)parse->at[1]))
        return false;
    char *end;
    *least = *most = strtol(parse->at + 1, &end, 10);
    if (*end == ',' && *++end)
        *most = isdigit((uint8_t)*end) ? strtol(end, &end, 10) : UNBOUNDED;
    if (*end == '}')
        parse->at = end + 1;
    return *end == '}';
}

static res_status parse_sequence(parser *parse, res_error *err)
{
    while (*parse->at && *parse->at != '|' && *parse->at != ')') {
        int32_t start;
        long least;
        long most;
        if (skip_repetition(parse, &least, &most))
            return refuse(parse, "nothing to repeat", err);
        RES_TRY(parse_atom(parse, &start, err));
        if (!skip_repetition(parse, &least, &most))
            continue;
        if (least > MAX_REPEAT || most > MAX_REPEAT || (most != UNBOUNDED && most < least))
            return refuse(parse, "a wrong count", err);
        skip(parse, "?");
        RES_TRY(repeat(parse, start, least, most, err));
    }
    return RES_OK;
}

/* Each alternative ends in a jump to the next one's end, which is known by then. */
static res_status parse_choice(parser *parse, res_error *err)
{
    for (int32_t jump = -1;;) {
        int32_t start = step_count(parse);
        RES_TRY(parse_sequence(parse, err));
        bool has_more = skip(parse, "|");
        if (has_more)
            RES_TRY(insert(parse, start, (step){FORK, step_count(parse) - start + 2}, err));
        if (jump >= 0)
            parse->pattern->steps.items[jump].distance = step_count(parse) - jump;
        if (!has_more)
            return RES_OK;
        jump = step_count(parse);
        RES_TRY(append(parse, (step){JUMP}, err));
    }
}

res_status res_pattern_compile(res_pattern *pattern, const char *text, res_error *err)
{
    RES_SCOPED(res_pattern_deinit) res_pattern made = {0};
    parser parse = {&made, text};
    RES_TRY(parse_choice(&parse, err));
    if (*parse.at)
        return refuse(&parse, "an unopened )", err);
    RES_TRY(append(&parse, (step){ACCEPT}, err));
    /* A step is reached once at each position, so matching allocates nothing. */
    RES_TRY(res_vec_reserve(&made.ways, made.steps.count, err));
    RES_TRY(res_vec_reserve(&made.pending, made.steps.count, err));
    *pattern = made;
    made = (res_pattern){0};
    return RES_OK;
}

void res_pattern_deinit(res_pattern *pattern)
{
    res_vec_deinit(&pattern->steps);
    res_vec_deinit(&pattern->ways);
    res_vec_deinit(&pattern->pending);
}

/* ---- Matching ---- */

static bool is_word_byte(char byte)
{
    return (uint8_t)byte < ASCII_END && (isalnum(byte) || byte == '_');
}

static bool lets_pass(step_kind kind, const char *text, size_t length, size_t at)
{
    if (kind == AT_START || kind == AT_END)
        return at == (kind == AT_START ? 0 : length);
    bool is_edge = (at && is_word_byte(text[at - 1])) != (at < length && is_word_byte(text[at]));
    return kind == FORK || kind == (is_edge ? AT_EDGE : OFF_EDGE);
}

static void reach(res_pattern *pattern, uint32_t index)
{
    step *reached = &pattern->steps.items[index];
    if (reached->reached_at != pattern->position)
        pattern->pending.items[pattern->pending.count++] = index;
    reached->reached_at = pattern->position;
}

/* Follows the pending steps to those that wait for a byte. */
static void settle(res_pattern *pattern, const char *text, size_t length, size_t at)
{
    res_ids *ways = &pattern->ways;
    for (ways->count = 0; pattern->pending.count; pattern->work++) {
        uint32_t index = pattern->pending.items[--pattern->pending.count];
        const step *current = &pattern->steps.items[index];
        if (current->kind == FORK || current->kind == JUMP)
            reach(pattern, index + (uint32_t)current->distance);
        if (current->kind == TAKE)
            ways->items[ways->count++] = index;
        else if (lets_pass(current->kind, text, length, at))
            reach(pattern, index + 1);
    }
}

res_status res_pattern_match(res_pattern *pattern, const char *text, size_t length, bool *matches,
                             res_error *err)
{
    pattern->position++;
    reach(pattern, 0);
    for (size_t at = 0;; at++) {
        settle(pattern, text, length, at);
        if (pattern->work > MAX_WORK)
            return res_fail(err, RES_E_LIMIT,
                            "drop_frames or keep_frames is past the limit of %d matching steps",
                            MAX_WORK);
        const res_ids *ways = &pattern->ways;
        if (at == length || !ways->count) {
            const step *accept = &pattern->steps.items[pattern->steps.count - 1];
            *matches = at == length && accept->reached_at == pattern->position;
            return RES_OK;
        }
        pattern->position++;
        for (size_t i = 0; i < ways->count; i++) {
            if (has_byte(&pattern->steps.items[ways->items[i]].bytes, (uint8_t)text[at]))
                reach(pattern, ways->items[i] + 1);
        }
    }
}
