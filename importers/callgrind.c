/* The files of Callgrind and Cachegrind, and of the tools that write their format: self costs by
 * function and line. They have callers and callees in pairs, from which no stack follows. */
#include "format_support/importer.h"

#include "format_support/runs.h"
#include "format_support/text/frames.h"
#include "format_support/text/records.h"
#include "support/pool.h"
#include "support/text.h"

RES_DECLARE_IMPORTER(callgrind);

enum { MAX_POSITIONS = 3, MAX_PATH_BYTES = 4096 };

static res_slice current(const res_lines *lines)
{
    return res_slice_trim(res_lines_slice(lines));
}

bool res_callgrind_recognise(const res_input *input)
{
    bool has_events = false;
    for (res_lines lines = res_lines_of(input); res_lines_next_in_head(&lines);) {
        res_slice line = current(&lines);
        if (res_slice_equals(line, "# callgrind format") ||
            res_slice_starts_with(line, "creator: callgrind") ||
            (has_events && res_slice_starts_with(line, "fn=")))
            return true;
        has_events |= res_slice_starts_with(line, "events:");
    }
    return false;
}

/* Each has its own numbers for the short forms of names. */
typedef enum name_kind { MODULE, FILE_NAME, FUNCTION, NAME_KINDS } name_kind;

/* One process. Its parts are stretches of time or threads, and add up. */
typedef struct run_state {
    bool is_begun;
    uint32_t index;
    const char *command; /* all texts are interned */
    const char *program; /* its first word */
    const char *creator;
    int32_t pid;
    int32_t tid;
    bool has_positions;
    bool has_calls;
    bool has_formulas;
    bool awaits_totals;
    uint64_t unknown_headers;
    uint64_t first_unknown_header; /* its line */
    uint32_t flags;                /* RES_RUN_* */
    res_map short_forms;
    res_map events; /* by name */
    res_map units;  /* by an event's name */
    const char *names[NAME_KINDS];
    const char *function_file;
    uint32_t module; /* the writer's, for names[] */
    uint32_t function;
    uint32_t thread;
    size_t position_count;
    size_t line_position; /* MAX_POSITIONS if there is none */
    uint64_t positions[MAX_POSITIONS];
    uint64_t call_line; /* of a call whose own cost line comes next */
} run_state;

typedef struct column {
    const char *name;
    uint32_t event;
    int64_t total; /* since the last totals */
} column;

typedef struct reader {
    const res_input *input;
    res_writer *writer;
    res_lines lines;
    res_run_id next_id;
    res_pool texts;
    res_map functions; /* by name and file */
    RES_VEC(column) columns;
    run_state run;
} reader;

static void run_state_deinit(run_state *run)
{
    res_map_deinit(&run->short_forms);
    res_map_deinit(&run->events);
    res_map_deinit(&run->units);
}

static void reader_deinit(reader *r)
{
    run_state_deinit(&r->run);
    res_pool_deinit(&r->texts);
    res_map_deinit(&r->functions);
    res_vec_deinit(&r->columns);
}

static res_status intern(reader *r, res_slice text, const char **out, res_error *err)
{
    uint32_t id;
    if (res_slice_size(text) > RES_MAX_TEXT_BYTES)
        return res_fail(err, RES_E_LIMIT, "a name is past the limit of %u bytes",
                        RES_MAX_TEXT_BYTES);
    RES_TRY(res_pool_intern(&r->texts, text.start, res_slice_size(text), &id, err));
    *out = r->texts.entries.items[id];
    return RES_OK;
}

/* ---- Runs ---- */

static void reset_run(reader *r)
{
    run_state_deinit(&r->run);
    r->run = (run_state){.pid = RES_NO_ID, .tid = RES_NO_ID, .position_count = 1};
    r->columns.count = 0;
}

/* It alone has a command, but names neither itself nor its positions. */
static bool is_cachegrind(const run_state *run)
{
    return run->command && !run->creator && !run->has_positions;
}

static res_status begin_run(reader *r, res_error *err)
{
    run_state *run = &r->run;
    RES_AUTO_VEC RES_VEC(const char *) words = {0};
    const char *command = run->command ? run->command : "";
    for (res_slice rest = {command, command + strlen(command)}; !res_slice_is_empty(rest);) {
        const char *word;
        RES_TRY(intern(r, res_slice_take_word(&rest), &word, err));
        RES_TRY(res_vec_push(&words, word, err));
    }
    res_run_info info = {RES_SIZE(res_run_info), .id = r->next_id, .command = words.items,
                         .command_count = words.count,
                         .tool = is_cachegrind(run) ? "cachegrind" : run->creator};
    r->next_id = res_input_next_run_id(r->next_id);
    run->is_begun = true;
    return res_writer_begin_run(r->writer, &info, &run->index, err);
}

#define note(r, err, ...) res_note_in_run((r)->input, (r)->writer, (r)->run.index, err, __VA_ARGS__)

static res_status end_run(reader *r, res_error *err)
{
    run_state *run = &r->run;
    if (!run->is_begun)
        return res_fail(err, RES_E_CORRUPT, "no events: line says what the costs are");
    if (run->awaits_totals || run->call_line) {
        run->flags |= RES_RUN_UNFINISHED;
        RES_TRY(note(r, err,
                     "line %" PRIu64
                     ": the costs end before their totals; using those that are there",
                     r->lines.number));
    }
    if (run->has_calls)
        RES_TRY(note(
            r, err,
            "only self costs are kept, and no totals with callees, since the file has no stacks"));
    if (run->unknown_headers)
        RES_TRY(note(r, err, "line %" PRIu64 ": an unknown header; skipped %" PRIu64 " such line%s",
                     run->first_unknown_header, run->unknown_headers,
                     res_plural(run->unknown_headers)));
    if (run->has_formulas)
        RES_TRY(note(r, err, "events that are formulas of others are left out"));
    res_run_outcome outcome = {RES_SIZE(res_run_outcome), .flags = run->flags};
    RES_TRY(res_writer_end_run(r->writer, run->index, &outcome, err));
    reset_run(r);
    return RES_OK;
}

/* ---- Costs ---- */

static bool parse_unsigned(res_slice word, uint64_t *number)
{
    unsigned base = res_slice_skip(&word, "0x") ? 16 : 10;
    return res_slice_to_number(word, base, number);
}

static res_status refuse_word(res_slice word, const char *expected, res_error *err)
{
    enum { SHOWN_BYTES = 40 };
    size_t size = res_slice_size(word);
    return res_fail(err, RES_E_CORRUPT, "expected %s, not '%.*s'", expected,
                    (int)(size < SHOWN_BYTES ? size : SHOWN_BYTES), word.start);
}

/* Costs that are missing at the end are 0. Those of cg_diff have signs. */
static res_status take_cost(res_slice *text, int64_t *cost, res_error *err)
{
    res_slice word = res_slice_take_word(text);
    res_slice digits = word;
    bool is_negative = res_slice_skip(&digits, "-");
    uint64_t number = 0;
    if (!res_slice_is_empty(word) && !res_slice_equals(word, ".") &&
        (!parse_unsigned(digits, &number) || number > INT64_MAX))
        return refuse_word(word, "a whole number that fits in 64 bits", err);
    *cost = is_negative ? -(int64_t)number : (int64_t)number;
    return RES_OK;
}

static res_status take_positions(run_state *run, res_slice *text, res_error *err)
{
    for (size_t i = 0; i < run->position_count; i++) {
        res_slice word = res_slice_take_word(text);
        res_slice digits = word;
        bool goes_back = res_slice_skip(&digits, "-");
        bool is_relative = goes_back || res_slice_skip(&digits, "+");
        uint64_t number;
        if (res_slice_equals(word, "*"))
            continue;
        if (!parse_unsigned(digits, &number))
            return refuse_word(word, "a position", err);
        run->positions[i] = (is_relative ? run->positions[i] : 0) + (goes_back ? -number : number);
    }
    return RES_OK;
}

static const char *known(const char *name)
{
    return name && !res_text_equals(name, "???") ? name : "";
}

static res_status find_function(reader *r, res_error *err)
{
    run_state *run = &r->run;
    const char *name = run->names[FUNCTION];
    /* Cachegrind lists a function anew under each file from which it has inlined code. */
    const char *file = is_cachegrind(run) ? "" : known(run->function_file);
    uint64_t key = res_pair_key(res_pool_entry_id(name), *file ? res_pool_entry_id(file) + 1 : 0);
    if (res_map_get(&r->functions, key, &run->function))
        return RES_OK;
    res_function function = {RES_SIZE(res_function), .flags = *file ? RES_FUNCTION_LOCAL : 0,
                             .name = name, .file = file};
    RES_TRY(res_writer_add_function(r->writer, &function, &run->function, err));
    return res_map_put(&r->functions, key, run->function, err);
}

static res_status find_stack(reader *r, uint32_t *stack, res_error *err)
{
    run_state *run = &r->run;
    if (!run->names[FUNCTION])
        return res_fail(err, RES_E_CORRUPT, "costs come before any fn= line");
    if (!run->function && *known(run->names[FUNCTION]))
        RES_TRY(find_function(r, err));
    uint64_t line = run->line_position < MAX_POSITIONS ? run->positions[run->line_position] : 0;
    res_frame frame = {known(run->names[FILE_NAME]), run->function,
                       line <= UINT32_MAX ? (uint32_t)line : 0};
    res_location location = {.module = run->module, .flags = RES_LOCATION_NO_ADDRESS};
    uint32_t id;
    RES_TRY(res_writer_add_location(r->writer, &location, run->function ? &frame : NULL,
                                    run->function != 0, &id, err));
    return res_writer_add_stack(r->writer, 0, id, stack, err);
}

static res_status read_costs(reader *r, res_slice text, res_error *err)
{
    run_state *run = &r->run;
    RES_TRY(take_positions(run, &text, err));
    /* Those of a call include its callees', which have lines of their own. */
    bool is_self = !run->call_line;
    run->call_line = 0;
    res_sum sum = {.thread = run->thread};
    for (size_t i = 0; !res_slice_is_empty(text); i++) {
        if (i == r->columns.count)
            return res_fail(err, RES_E_CORRUPT, "there are more costs than the %zu event%s", i,
                            res_plural(i));
        RES_TRY(take_cost(&text, &sum.value, err));
        if (!is_self || !sum.value)
            continue;
        if (!sum.stack)
            RES_TRY(find_stack(r, &sum.stack, err));
        RES_TRY(res_add_checked(&r->columns.items[i].total, sum.value, err));
        RES_TRY(res_writer_add_sum(r->writer, run->index, r->columns.items[i].event, &sum, err));
    }
    return RES_OK;
}

static res_status check_totals(reader *r, res_slice text, res_error *err)
{
    for (size_t i = 0; i < r->columns.count; i++) {
        column *each = &r->columns.items[i];
        int64_t stated;
        RES_TRY(take_cost(&text, &stated, err));
        if (stated != each->total && !r->run.flags) {
            r->run.flags = RES_RUN_DAMAGED;
            RES_TRY(note(r, err,
                         "line %" PRIu64 ": the total of %s is %" PRId64
                         ", but its costs add up to %" PRId64,
                         r->lines.number, each->name, stated, each->total));
        }
        each->total = 0;
    }
    r->run.awaits_totals = false;
    return RES_OK;
}

/* ---- Names ---- */

/* "(7) name" defines a short form, and "(7)" uses it. */
static res_status read_name(reader *r, name_kind kind, res_slice text, const char **out,
                            res_error *err)
{
    res_slice digits = text = res_slice_trim(text);
    uint64_t number;
    bool is_short = res_slice_skip(&digits, "(") && res_slice_cut_at(&digits, ")") &&
                    res_slice_to_number(digits, 10, &number) &&
                    number <= UINT64_MAX / NAME_KINDS - 1;
    if (is_short)
        text = res_slice_trim((res_slice){digits.end + 1, text.end});
    if (kind != FUNCTION && res_slice_size(text) > MAX_PATH_BYTES)
        return res_fail(err, RES_E_LIMIT, "a path is past the limit of %d bytes", MAX_PATH_BYTES);
    RES_TRY(intern(r, text, out, err));
    if (!is_short)
        return RES_OK;
    uint64_t key = number * NAME_KINDS + kind;
    uint32_t id;
    if (**out)
        return res_map_put(&r->run.short_forms, key, res_pool_entry_id(*out), err);
    if (!res_map_get(&r->run.short_forms, key, &id))
        return res_fail(err, RES_E_CORRUPT, "(%" PRIu64 ") stands for no name so far", number);
    *out = r->texts.entries.items[id];
    return RES_OK;
}

static res_status enter(reader *r, name_kind kind, res_slice text, res_error *err)
{
    run_state *run = &r->run;
    RES_TRY(read_name(r, kind, text, &run->names[kind], err));
    if (kind == FUNCTION) {
        run->function = 0;
        run->function_file = run->names[FILE_NAME];
    }
    if (kind != MODULE)
        return RES_OK;
    const char *path = known(run->names[MODULE]);
    bool is_program =
        *path && run->program && res_text_equals(res_base_name(path), res_base_name(run->program));
    return res_add_text_module(r->writer, path, NULL, is_program ? RES_MODULE_EXECUTABLE : 0,
                               &run->module, err);
}

static res_status read_specification(reader *r, res_slice key, res_slice text, res_error *err)
{
    static const struct {
        const char *key;
        name_kind kind;
        bool is_target; /* of a call or a jump; its short form may be defined here */
    } names[] = {{"ob", MODULE},           {"fl", FILE_NAME},        {"fi", FILE_NAME},
                 {"fe", FILE_NAME},        {"fn", FUNCTION},         {"cob", MODULE, true},
                 {"cfi", FILE_NAME, true}, {"cfl", FILE_NAME, true}, {"cfn", FUNCTION, true},
                 {"jfi", FILE_NAME, true}, {"jfn", FUNCTION, true},  {"frfn", FUNCTION, true}};
    const char *target;
    for (size_t i = 0; i < RES_COUNT_OF(names); i++) {
        if (res_slice_equals(key, names[i].key))
            return names[i].is_target ? read_name(r, names[i].kind, text, &target, err)
                                      : enter(r, names[i].kind, text, err);
    }
    if (res_slice_equals(key, "calls") || res_slice_equals(key, "rcalls")) {
        r->run.has_calls = true;
        r->run.call_line = r->lines.number;
    } else if (!res_slice_equals(key, "jump") && !res_slice_equals(key, "jcnd") &&
               !res_slice_equals(key, "rec")) {
        return refuse_word(key, "a key such as fn or calls", err);
    }
    return RES_OK;
}

/* ---- Headers ---- */

/* The last word that is a unit, as in "cpu(ms)", "Memory_(bytes)" or "sysTime (elapsed ns)". */
static res_status find_unit(reader *r, res_slice text, const char *event, res_error *err)
{
    res_slice word = text;
    if (res_slice_ends_with(word, ")"))
        word.end--;
    for (word.start = word.end; word.start > text.start && !strchr(" (_", word.start[-1]);)
        word.start--;
    const char *unit;
    int64_t size;
    RES_TRY(intern(r, word, &unit, err));
    if (res_unit_dimension(unit, &size) == RES_DIMENSION_OTHER)
        return RES_OK;
    return res_map_put(&r->run.units, res_pool_entry_id(event), res_pool_entry_id(unit), err);
}

/* "NAME : LONG NAME" or "NAME = FORMULA" */
static res_status read_event(reader *r, res_slice text, res_error *err)
{
    res_slice name = text;
    const char *event;
    res_slice_cut_at(&name, ":");
    r->run.has_formulas |= res_slice_cut_at(&name, "=");
    RES_TRY(intern(r, res_slice_trim(name), &event, err));
    return find_unit(r, text, event, err);
}

static res_status add_column(reader *r, res_slice name, res_error *err)
{
    run_state *run = &r->run;
    column added = {0};
    RES_TRY(intern(r, name, &added.name, err));
    uint32_t id = res_pool_entry_id(added.name);
    if (r->columns.count == RES_MAX_EVENTS)
        return res_fail(err, RES_E_LIMIT, "there are more than the limit of %u events",
                        RES_MAX_EVENTS);
    for (size_t i = 0; i < r->columns.count; i++) {
        if (r->columns.items[i].name == added.name)
            return refuse_word(name, "each event once", err);
    }
    if (!res_map_get(&run->events, id, &added.event)) {
        uint32_t unit;
        if (!res_map_get(&run->units, id, &unit))
            RES_TRY(find_unit(r, name, added.name, err));
        res_event event = {
            RES_SIZE(res_event), .flags = RES_EVENT_NO_COUNTS, .name = added.name,
            .unit = res_map_get(&run->units, id, &unit) ? r->texts.entries.items[unit] : "count"};
        RES_TRY(res_writer_add_event(r->writer, run->index, &event, &added.event, err));
        RES_TRY(res_map_put(&run->events, id, added.event, err));
    }
    return res_vec_push(&r->columns, added, err);
}

static res_status read_events(reader *r, res_slice text, res_error *err)
{
    run_state *run = &r->run;
    if (!run->is_begun)
        RES_TRY(begin_run(r, err));
    /* Valgrind's own tools end each part with its totals. */
    run->awaits_totals =
        is_cachegrind(run) || res_text_starts_with(known(run->creator), "callgrind");
    r->columns.count = 0;
    while (!res_slice_is_empty(text))
        RES_TRY(add_column(r, res_slice_take_word(&text), err));
    if (run->pid == RES_NO_ID && run->tid == RES_NO_ID)
        return RES_OK;
    const char *name = res_base_name(known(run->program));
    res_thread thread = {run->pid, run->tid, name, name};
    return res_writer_add_thread(r->writer, run->index, &thread, &run->thread, err);
}

static res_status read_positions(run_state *run, res_slice text, res_error *err)
{
    run->has_positions = true;
    run->line_position = MAX_POSITIONS;
    for (run->position_count = 0; !res_slice_is_empty(text); run->position_count++) {
        res_slice word = res_slice_take_word(&text);
        bool is_line = res_slice_equals(word, "line");
        if (run->position_count == MAX_POSITIONS ||
            !(is_line || res_slice_equals(word, "instr") || res_slice_equals(word, "bb")))
            return refuse_word(word, "instr, bb or line", err);
        if (is_line)
            run->line_position = run->position_count;
    }
    return RES_OK;
}

static res_status read_id(res_slice text, int32_t *id, res_error *err)
{
    uint64_t number;
    if (!res_slice_to_number(text, 10, &number) || number > INT32_MAX)
        return refuse_word(text, "an id", err);
    *id = (int32_t)number;
    return RES_OK;
}

static res_status read_header(reader *r, res_slice key, res_slice text, res_error *err)
{
    run_state *run = &r->run;
    if (res_slice_equals(key, "totals") ||
        (res_slice_equals(key, "summary") && is_cachegrind(run) && run->names[FUNCTION]))
        return check_totals(r, text, err);
    /* Files that were joined, or appended to, say again what ran. */
    if (run->names[FUNCTION] && (res_slice_equals(key, "version") ||
                                 res_slice_equals(key, "creator") || res_slice_equals(key, "cmd")))
        RES_TRY(end_run(r, err));
    if (res_slice_equals(key, "events"))
        return read_events(r, text, err);
    if (res_slice_equals(key, "event"))
        return read_event(r, text, err);
    if (res_slice_equals(key, "positions"))
        return read_positions(run, text, err);
    if (res_slice_equals(key, "pid"))
        return read_id(text, &run->pid, err);
    if (res_slice_equals(key, "thread"))
        return read_id(text, &run->tid, err);
    if (res_slice_equals(key, "creator"))
        return intern(r, text, &run->creator, err);
    if (res_slice_equals(key, "cmd")) {
        RES_TRY(intern(r, text, &run->command, err));
        return intern(r, res_slice_take_word(&text), &run->program, err);
    }
    if (res_slice_equals(key, "version") && !res_slice_starts_with(text, "0") &&
        !res_slice_starts_with(text, "1"))
        return refuse_word(text, "version 1", err);
    /* Callgrind's summary is only a hint for viewers, and may be 0. */
    if (res_slice_equals(key, "version") || res_slice_equals(key, "summary") ||
        res_slice_equals(key, "desc") || res_slice_equals(key, "part"))
        return RES_OK;
    if (!run->unknown_headers++)
        run->first_unknown_header = r->lines.number;
    return RES_OK;
}

static res_status read_line(reader *r, res_slice line, res_error *err)
{
    if (*line.start == '#' || res_slice_starts_with(line, "===="))
        return RES_OK;
    if (strchr("0123456789+-*", *line.start))
        return read_costs(r, line, err);
    if (r->run.call_line)
        return res_fail(err, RES_E_CORRUPT, "expected the costs of the call in line %" PRIu64,
                        r->run.call_line);
    res_slice key = {line.start, line.start};
    while (key.end < line.end && *key.end != '=' && *key.end != ':')
        key.end++;
    if (key.end == line.end)
        return refuse_word(line, "costs, KEY=NAME or KEY: VALUE", err);
    res_slice text = res_slice_trim((res_slice){key.end + 1, line.end});
    return *key.end == '=' ? read_specification(r, key, text, err) : read_header(r, key, text, err);
}

static res_status read_lines(reader *r, res_error *err)
{
    while (res_lines_next(&r->lines)) {
        RES_TRY(res_lines_check(&r->lines, err));
        res_slice line = current(&r->lines);
        /* Where the totals are still to come, a line without its ending has been cut. */
        if (r->run.awaits_totals && r->lines.next == r->lines.text + r->lines.size &&
            !res_slice_starts_with(line, "totals:") && !res_slice_starts_with(line, "summary:"))
            break;
        res_status status = read_line(r, line, err);
        if (status != RES_OK) {
            res_error_prefix(err, "%s: line %" PRIu64, r->input->name, r->lines.number);
            return status;
        }
        res_lines_report_progress(&r->lines);
    }
    return RES_OK;
}

res_status res_callgrind_import(const res_input *input, res_writer *writer, res_error *err)
{
    RES_SCOPED(reader_deinit) reader r = {input, writer, res_lines_of(input),
                                          res_input_run_id(input)};
    reset_run(&r);
    RES_TRY(read_lines(&r, err));
    return end_run(&r, err);
}
