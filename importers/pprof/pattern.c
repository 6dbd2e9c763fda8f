/* PCRE2's DFA matcher follows all ways through a pattern together, as Go's does, so that no pattern
 * makes it backtrack. A callout before each item of the pattern counts its work. */
#include "importers/pprof/pattern.h"

#include "support/text.h"
#include "support/utf8.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <string.h>

enum { MAX_STEPS = 1 << 30, STEPS_PER_CALLOUT = 16, MAX_STATES = 1 << 15, WORKSPACE_PER_STATE = 6 };

/* The items that PCRE2 takes and Go does not, so that pprof would drop nothing. */
static const char NOT_GO[] = "^\\((\\*|\\?(?![imsU-]*[:)]|P?<\\w))" /* such as look-ahead */
                             "|^\\\\[gkGKZ1-9](?![0-7])"            /* such as back-references */
                             "|((?<!\\\\)[*+?]|(?<!\\\\x)\\{[\\d,]+\\})\\+$"; /* possessive */

enum { GO_MAX_REPETITIONS = 1000 };

struct res_pattern {
    pcre2_code *code;
    pcre2_match_context *context;
    pcre2_match_data *match;
    uint64_t *repetitions; /* by position in the pattern: 5 for an item such as a{2,5} */
    uint64_t all_repetitions;
    uint64_t steps;
    struct {
        size_t position;    /* in the text, of the last callout */
        uint64_t at_items;  /* at that position */
        uint64_t repeating; /* at most this many are inside counted items */
    } states;
    int workspace[MAX_STATES * WORKSPACE_PER_STATE];
};

RES_DEFINE_SCOPED(res_pattern, res_pattern_destroy)

/* The matcher compares each state with the others at its position. One that enters a counted item
 * makes no callouts there, so it pays for them all in advance. */
static int count_steps(pcre2_callout_block *callout, void *context)
{
    res_pattern *pattern = context;
    uint64_t repetitions = pattern->repetitions[callout->pattern_position];
    if (callout->current_position != pattern->states.position)
        pattern->states.at_items = 0;
    pattern->states.position = callout->current_position;
    pattern->states.at_items++;
    pattern->states.repeating +=
        repetitions && pattern->states.repeating < pattern->all_repetitions;
    pattern->steps += STEPS_PER_CALLOUT +
                      (1 + repetitions) * (pattern->states.at_items + pattern->states.repeating);
    return pattern->steps > MAX_STEPS ? PCRE2_ERROR_MATCHLIMIT : 0;
}

static res_status compile(const char *text, uint32_t options, res_pattern **out, res_error *err)
{
    RES_SCOPED(res_pattern_destroy_scoped) res_pattern *pattern = NULL;
    RES_TRY(res_allocate(&pattern, 1, err));
    int code;
    size_t offset;
    pattern->code = pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, PCRE2_UTF | options,
                                  &code, &offset, NULL);
    if (!pattern->code && code != PCRE2_ERROR_HEAP_FAILED) {
        PCRE2_UCHAR cause[128];
        pcre2_get_error_message(code, cause, sizeof cause);
        return res_fail(err, RES_E_UNSUPPORTED, "byte %zu: %s", offset, (const char *)cause);
    }
    pattern->context = pcre2_match_context_create(NULL);
    pattern->match = pcre2_match_data_create(1, NULL);
    if (!pattern->code || !pattern->context || !pattern->match)
        return res_fail_memory(err);
    pcre2_set_callout(pattern->context, count_steps, pattern);
    *out = RES_TAKE(pattern);
    return RES_OK;
}

typedef struct item_reader {
    const char *text;
    res_pattern *pattern;
    res_pattern *not_go;
    res_error *err;
} item_reader;

/* The larger number between an item's braces, or 0. Those of \x{2000} hold no count. */
static uint64_t repetitions_of(const char *item, size_t length)
{
    const char *brace = memrchr(item, '{', length);
    if (!brace || brace == item || item[length - 1] == ']' ||
        (brace == item + 2 && res_text_starts_with(item, "\\x")))
        return 0;
    char *end;
    uint64_t least = strtoull(brace + 1, &end, 10);
    uint64_t most = *end == ',' ? strtoull(end + 1, NULL, 10) : 0;
    return most > least ? most : least;
}

static int read_item(pcre2_callout_enumerate_block *item, void *context)
{
    const item_reader *reader = context;
    const char *text = reader->text + item->pattern_position;
    uint64_t repetitions = repetitions_of(text, item->next_item_length);
    reader->pattern->repetitions[item->pattern_position] = repetitions;
    reader->pattern->all_repetitions += repetitions;
    int found = pcre2_match(reader->not_go->code, (PCRE2_SPTR)text, item->next_item_length, 0, 0,
                            reader->not_go->match, NULL);
    if (found == PCRE2_ERROR_NOMEMORY)
        return (int)res_fail_memory(reader->err);
    if (found < 0 && repetitions <= GO_MAX_REPETITIONS)
        return RES_OK;
    return (int)res_fail(reader->err, RES_E_UNSUPPORTED, "byte %zu: Go's syntax has no '%.*s'",
                         item->pattern_position, (int)item->next_item_length, text);
}

res_status res_pattern_compile(const char *text, res_pattern **out, res_error *err)
{
    RES_SCOPED(res_pattern_destroy_scoped) res_pattern *pattern = NULL;
    RES_SCOPED(res_pattern_destroy_scoped) res_pattern *not_go = NULL;
    RES_TRY(compile(text,
                    PCRE2_ANCHORED | PCRE2_AUTO_CALLOUT | PCRE2_DOLLAR_ENDONLY |
                        PCRE2_NEVER_BACKSLASH_C | PCRE2_NO_AUTO_POSSESS,
                    &pattern, err));
    RES_TRY(compile(NOT_GO, 0, &not_go, err));
    RES_TRY(res_allocate(&pattern->repetitions, strlen(text) + 1, err));
    item_reader reader = {text, pattern, not_go, err};
    RES_TRY((res_status)pcre2_callout_enumerate(pattern->code, read_item, &reader));
    *out = RES_TAKE(pattern);
    return RES_OK;
}

void res_pattern_destroy(res_pattern *pattern)
{
    if (!pattern)
        return;
    pcre2_match_data_free(pattern->match);
    pcre2_match_context_free(pattern->context);
    pcre2_code_free(pattern->code);
    free(pattern->repetitions);
    free(pattern);
}

res_status res_pattern_match(res_pattern *pattern, const char *text, size_t length, bool *matches,
                             res_error *err)
{
    /* The matcher takes only valid UTF-8. */
    RES_AUTO_FREE char *part = strndup(text, length);
    RES_AUTO_FREE char *name = part ? res_utf8_repair(part) : NULL;
    if (!name)
        return res_fail_memory(err);
    pattern->states.at_items = pattern->states.repeating = 0;
    int found = pcre2_dfa_match(pattern->code, (PCRE2_SPTR)name, PCRE2_ZERO_TERMINATED, 0, 0,
                                pattern->match, pattern->context, pattern->workspace,
                                RES_COUNT_OF(pattern->workspace));
    if (found == PCRE2_ERROR_NOMEMORY)
        return res_fail_memory(err);
    if (found == PCRE2_ERROR_MATCHLIMIT || found == PCRE2_ERROR_DFA_WSSIZE)
        return res_fail(err, RES_E_LIMIT,
                        "drop_frames or keep_frames is past the limit of %d matching steps",
                        MAX_STEPS);
    /* The longest match comes first. */
    *matches = found >= 0 && pcre2_get_ovector_pointer(pattern->match)[1] == strlen(name);
    return RES_OK;
}
