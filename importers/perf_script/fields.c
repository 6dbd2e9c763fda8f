#include "importers/perf_script/fields.h"

#include <result/model.h>

/* perf pads its numbers, and where fields are left out only that tells them apart. These widths
 * include the spaces in front. */
enum { ADDRESS_WIDTH = 17, PERIOD_WIDTH = 10 };

enum { HIGHEST_TID = 1 << 22, TIME_DECIMALS = 9, NS_PER_SECOND = 1000000000 };

/* ---- Heads ---- */

static bool parse_time(res_slice word, uint64_t *time_ns)
{
    res_slice whole = word;
    uint64_t seconds;
    uint64_t fraction;
    if (!res_slice_ends_with(word, ":") || !res_slice_cut_at(&whole, "."))
        return false;
    res_slice decimals = {whole.end + 1, word.end - 1};
    if (res_slice_size(decimals) > TIME_DECIMALS || !res_slice_to_number(whole, 10, &seconds) ||
        !res_slice_to_number(decimals, 10, &fraction) || seconds >= INT64_MAX / NS_PER_SECOND)
        return false;
    for (size_t i = res_slice_size(decimals); i < TIME_DECIMALS; i++)
        fraction *= 10;
    *time_ns = seconds * NS_PER_SECOND + fraction;
    return true;
}

static bool parse_id(res_slice word, int32_t *id)
{
    uint64_t number;
    if (res_slice_equals(word, "-1"))
        *id = RES_NO_ID;
    else if (res_slice_to_number(word, 10, &number) && number <= INT32_MAX)
        *id = (int32_t)number;
    else
        return false;
    return true;
}

static bool parse_ids(res_slice word, res_script_head *head)
{
    res_slice first = word;
    int32_t pid = RES_NO_ID;
    if (res_slice_cut_at(&first, "/")) {
        if (!parse_id(first, &pid))
            return false;
        word.start = first.end + 1;
    }
    if (!parse_id(word, &head->tid))
        return false;
    head->pid = pid;
    return head->has_id = true;
}

static bool parse_cpu(res_slice word, res_script_head *head)
{
    if (!res_slice_ends_with(word, "]") || !res_slice_skip(&word, "["))
        return false;
    word.end--;
    return res_slice_equals(word, "-01") || parse_id(word, &head->cpu);
}

static bool is_id_or_cpu(res_slice word)
{
    res_script_head unused;
    return parse_cpu(word, &unused) || parse_ids(word, &unused);
}

static res_slice first_word(res_slice text)
{
    return res_slice_take_word(&text);
}

static res_slice last_word(res_slice text)
{
    return res_slice_take_last_word(&text);
}

/* Takes the date of -F tod and the letters of -F misc off the end. */
static res_slice without_date_and_mode(res_slice text)
{
    res_slice rest = text;
    res_slice clock = res_slice_take_last_word(&rest);
    if (res_slice_find(clock, ":") && res_slice_consists_of(clock, "0123456789:.") &&
        res_slice_consists_of(res_slice_take_last_word(&rest), "0123456789-"))
        text = rest;
    rest = text;
    if (res_slice_consists_of(res_slice_take_last_word(&rest), "KUHGgMESp") &&
        is_id_or_cpu(last_word(rest)))
        text = rest;
    return text;
}

/* A thread's name may hold spaces and digits, so this goes backwards. */
static void parse_thread(res_slice text, res_script_head *head)
{
    res_slice rest = text = without_date_and_mode(text);
    if (parse_cpu(res_slice_take_last_word(&rest), head))
        text = rest;
    rest = text;
    if (parse_ids(res_slice_take_last_word(&rest), head))
        text = rest;
    head->thread_name = res_slice_trim(text);
}

/* The same where no time stands between the thread and the period. */
static void parse_thread_and_period(res_slice text, res_script_head *head)
{
    res_slice rest = text;
    res_slice word = res_slice_take_last_word(&rest);
    res_slice behind = rest;
    res_slice before = res_slice_take_last_word(&behind);
    size_t width = (size_t)(word.end - (res_slice_is_empty(before) ? text.start : before.end));
    head->has_period = res_slice_to_number(word, 10, &head->period) &&
                       (width >= PERIOD_WIDTH || head->period > HIGHEST_TID ||
                        (is_id_or_cpu(before) && !res_slice_consists_of(before, "0123456789")));
    parse_thread(head->has_period ? rest : text, head);
}

static bool is_event(res_slice word)
{
    return res_slice_size(word) > 1 && word.end[-1] == ':' && !res_slice_equals(word, "insn:") &&
           !res_slice_equals(word, "ilen:") && !res_slice_equals(word, "IPC:");
}

/* Returns what follows the event. */
static res_slice parse_after_time(res_slice text, res_script_head *head)
{
    res_slice rest = text;
    head->has_period = res_slice_to_number(res_slice_take_word(&rest), 10, &head->period) &&
                       (rest.start - text.start < ADDRESS_WIDTH || is_event(first_word(rest)));
    if (head->has_period)
        text = rest;
    rest = text;
    res_slice word = res_slice_take_word(&rest);
    if (res_slice_equals(word, "raw"))
        word.end = res_slice_take_word(&rest).end;
    if (!is_event(word))
        return text;
    head->event = (res_slice){word.start, word.end - 1};
    return rest;
}

/* A thread's name may end in a colon too, but no number comes before that. */
static res_slice find_event(res_slice text)
{
    res_slice first = {0};
    res_slice before = {0};
    for (res_slice rest = text, word; word = res_slice_take_word(&rest), word.start != word.end;
         before = word) {
        if (is_event(word) && is_id_or_cpu(before))
            return word;
        if (is_event(word) && !first.start)
            first = word;
    }
    return is_id_or_cpu(last_word(text)) ? (res_slice){0} : first;
}

/* Takes the frame off the end. The address of -F addr is as wide as its own, but comes earlier. */
static bool take_frame(res_slice *text, res_script_frame *frame)
{
    res_slice source = *text;
    res_slice_cut_at(&source, ") => "); /* a branch's target */
    source.end += source.end != text->end;
    const char *start = NULL;
    for (res_slice rest = source; !res_slice_is_empty(rest);) {
        const char *before = rest.start;
        res_slice word = res_slice_take_word(&rest);
        if (word.end - before >= ADDRESS_WIDTH && res_slice_to_number(word, 16, &frame->address)) {
            start = before;
            frame->text = res_slice_trim(rest);
        }
    }
    if (start)
        text->end = start;
    return start != NULL;
}

/* A pointer in a tracepoint's payload is as wide as an address, but no symbol follows it. */
static bool is_part_of_payload(res_slice before, res_slice behind)
{
    res_slice word = first_word(behind);
    return res_slice_consists_of(last_word(before), "abcdefghijklmnopqrstuvwxyz_:") &&
           (res_slice_is_empty(word) ||
            (res_slice_find(word, "=") && !res_slice_find(word, "operator")));
}

static void parse_after_event(res_slice text, res_script_head *head)
{
    head->has_frame =
        take_frame(&text, &head->frame) && !is_part_of_payload(text, head->frame.text);
    /* Text that was pasted may have lost its padding. */
    if (!head->has_frame && res_slice_ends_with(res_slice_trim(text), ")"))
        head->has_frame = res_script_parse_frame(text, &head->frame) && (text.end = text.start);
    head->has_others = !res_slice_is_empty(res_slice_trim(text));
}

res_script_head res_script_parse_head(res_slice line)
{
    res_script_head head = {.pid = RES_NO_ID, .tid = RES_NO_ID, .cpu = RES_NO_ID};
    head.ends_in_blank = res_slice_ends_with(line, " ");
    for (res_slice rest = line; !res_slice_is_empty(rest);) {
        res_slice word = res_slice_take_word(&rest);
        if (parse_time(word, &head.time_ns)) {
            head.has_time = true;
            parse_thread((res_slice){line.start, word.start}, &head);
            parse_after_event(parse_after_time(rest, &head), &head);
            return head;
        }
    }
    head.has_frame = take_frame(&line, &head.frame);
    res_slice event = find_event(line);
    if (event.start) {
        head.event = (res_slice){event.start, event.end - 1};
        head.has_others = !res_slice_is_empty(res_slice_trim((res_slice){event.end, line.end}));
        line.end = event.start;
    }
    parse_thread_and_period(line, &head);
    return head;
}

/* ---- Frames ---- */

bool res_script_parse_frame(res_slice line, res_script_frame *frame)
{
    /* -F brstackinsn lists instructions, with a tab after each address. */
    if (!res_slice_to_number(res_slice_take_word(&line), 16, &frame->address) ||
        res_slice_starts_with(line, "\t"))
        return false;
    frame->text = res_slice_trim(line);
    return true;
}

static res_slice without_offset(res_slice text)
{
    const char *plus =
        res_slice_is_empty(text) ? NULL : memrchr(text.start, '+', res_slice_size(text));
    res_slice offset = {plus, plus ? text.end : NULL};
    uint64_t unused;
    if (res_slice_skip(&offset, "+0x") &&
        res_slice_to_number(res_slice_take_word(&offset), 16, &unused))
        text.end = plus;
    return text;
}

/* Symbols hold brackets too, so the module is the last group that stands alone. */
static res_slice find_module(res_slice text)
{
    const char *close = NULL;
    size_t depth = 0;
    for (const char *at = text.end; at != text.start;) {
        at--;
        if (*at == ')' && depth++ == 0)
            close = at;
        if (*at != '(' || !depth || --depth || (at > text.start && at[-1] != ' '))
            continue;
        res_slice inside = {at + 1, close};
        bool is_path = *inside.start == '/' || *inside.start == '[';
        bool is_last = close + 1 == text.end;
        if (is_path ? is_last || close[1] == ' ' : is_last && !res_slice_find(inside, " "))
            return inside;
    }
    return (res_slice){0};
}

/* Without debug information, perf writes ??:0, MODULE[ADDRESS] or SYMBOL+OFFSET. */
static void parse_source(res_slice text, res_script_names *names)
{
    text = res_slice_trim(text);
    names->is_inlined |= res_slice_ends_with(text, "(inlined)");
    for (res_slice rest = text; !res_slice_is_empty(rest);) {
        res_slice word = res_slice_take_word(&rest);
        const char *colon = memrchr(word.start, ':', res_slice_size(word));
        uint64_t line;
        if (!colon || !res_slice_to_number((res_slice){colon + 1, word.end}, 10, &line))
            continue;
        if (line <= UINT32_MAX && !res_slice_starts_with(text, "??:")) {
            names->file = (res_slice){text.start, colon};
            names->line = (uint32_t)line;
        }
        return;
    }
}

res_script_names res_script_parse_names(const res_script_frame *frame)
{
    res_script_names names = {.symbol = frame->text, .module = find_module(frame->text)};
    if (names.module.start) {
        names.symbol.end = names.module.start - 1;
        names.has_others = names.module.end + 1 != frame->text.end;
    } else {
        static const char *const others[] = {" ilen: ", " insn: ", " ABI:", " 0x"};
        for (size_t i = 0; i < sizeof others / sizeof *others; i++)
            names.has_others |= res_slice_cut_at(&names.symbol, others[i]);
    }
    names.symbol = without_offset(res_slice_trim(names.symbol));
    names.is_inlined = res_slice_equals(names.module, "inlined");
    names.module = names.is_inlined ? (res_slice){0} : without_offset(names.module);
    parse_source(frame->source, &names);
    return names;
}
