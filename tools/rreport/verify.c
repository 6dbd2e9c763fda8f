/* The verify view: reads all of an input, and says what was checked and what is wrong. */
#include "rreport/report.h"

#include "common/units.h"
#include "support/formatting.h"
#include "support/handles.h"
#include "support/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { COPY_BYTES = 64 << 10, SIGNATURE_ROOM = 64, MOST_FINDINGS = 100 };

typedef struct verification {
    const report *r;
    const char *name;
    int fd;
    bool is_result_file;
    res_result *result;
    res_arena texts;
    cli_words findings; /* what the reader told of */
    size_t finding_count;
    grid g;
} verification;

static void verification_deinit(verification *a)
{
    if (a->fd > STDIN_FILENO)
        close(a->fd);
    res_result_close(a->result);
    res_arena_deinit(&a->texts);
    res_vec_deinit(&a->findings);
    grid_deinit(&a->g);
}

/* ---- Reading ---- */

static void keep_finding(void *context, const char *text)
{
    verification *a = context;
    if (a->finding_count++ >= MOST_FINDINGS)
        return;
    size_t length = strlen(a->name);
    if (res_text_starts_with(text, a->name) && res_text_starts_with(text + length, ": "))
        text += length + strlen(": ");
    const char *copy = res_arena_printf(&a->texts, "%s", text);
    a->g.has_failed |= !copy || res_vec_push(&a->findings, copy, NULL) != RES_OK;
}

/* A pipe can be read only once, so a copy of it takes the place of standard input. */
static res_status copy_stream(verification *a, res_error *err)
{
    char bytes[COPY_BYTES];
    FILE *copy = tmpfile();
    if (!copy)
        return res_fail_errno(err, "%s: cannot keep a copy", a->name);
    ssize_t size;
    while ((size = read(a->fd, bytes, sizeof bytes)) > 0 && !ferror(copy))
        fwrite(bytes, 1, (size_t)size, copy);
    bool is_copied = size == 0 && fflush(copy) == 0 && dup2(fileno(copy), STDIN_FILENO) >= 0;
    int cause = errno;
    fclose(copy);
    errno = cause;
    if (!is_copied || lseek(STDIN_FILENO, 0, SEEK_SET) < 0)
        return res_fail_errno(err, "%s: cannot keep a copy", a->name);
    if (a->fd != STDIN_FILENO)
        close(a->fd);
    a->fd = STDIN_FILENO;
    return RES_OK;
}

static res_status read_input(verification *a, const input_options *source, const char *input,
                             res_error *err)
{
    bool is_standard = res_text_equals(input, "-");
    struct stat status;
    a->name = is_standard ? "standard input" : input;
    a->fd = is_standard ? STDIN_FILENO : open(input, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (a->fd < 0 || fstat(a->fd, &status) != 0)
        return res_fail_errno(err, "%s: cannot open", a->name);
    if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))
        RES_TRY(copy_stream(a, err));
    char start[SIGNATURE_ROOM];
    ssize_t size = pread(a->fd, start, sizeof start, 0);
    a->is_result_file = source->format ? res_text_equals(source->format, "res")
                                       : size > 0 && res_result_recognize(start, (size_t)size);
    const res_listener listener = {keep_finding, NULL, a};
    if (a->is_result_file) {
        const res_reader_opts opts = {RES_SIZE(res_reader_opts), RES_READ_VERIFY, listener,
                                      a->name};
        return res_result_open_fd(a->fd, &opts, &a->result, err);
    }
    res_import_opts opts = input_import_opts(source, false);
    opts.listener = listener;
    return res_import_open(a->fd == STDIN_FILENO ? "-" : input, &opts, &a->result, err);
}

/* ---- Telling ---- */

static RES_PRINTF(4) void add_line(verification *a, const char *item, terminal_style style,
                                   const char *format, ...)
{
    char text[2048];
    RES_FORMAT_INTO(text, format);
    grid_add(&a->g, item);
    grid_decorate(&a->g, STYLE_DIM, "  ");
    grid_add(&a->g, text);
    grid_decorate(&a->g, style, NULL);
}

typedef struct run_counts {
    uint64_t runs;
    uint64_t damaged;
    uint64_t unfinished;
    uint64_t timelines;
    uint64_t timeline_samples;
} run_counts;

static run_counts count_runs(const res_result *result)
{
    run_counts c = {0};
    for (const res_run *run; (run = res_result_run(result, (uint32_t)c.runs)); c.runs++) {
        uint32_t flags = res_run_get_outcome(run)->flags;
        c.damaged += (flags & RES_RUN_DAMAGED) != 0;
        c.unfinished += (flags & RES_RUN_PARTIAL) == RES_RUN_UNFINISHED;
        if (!res_run_has_timeline(run) || flags & RES_RUN_PARTIAL)
            continue;
        c.timelines++;
        for (uint32_t i = 0; i < res_run_event_count(run); i++)
            c.timeline_samples += res_run_total(run, i)->count;
    }
    return c;
}

static void add_findings(verification *a, bool is_partial)
{
    const char *item = is_partial && a->is_result_file ? "fault" : "remark";
    for (size_t i = 0; i < a->findings.count; i++)
        add_line(a, item, is_partial ? STYLE_RED : STYLE_PLAIN, "%s", a->findings.items[i]);
    if (a->finding_count > a->findings.count)
        add_line(a, item, STYLE_PLAIN, "%zu more", a->finding_count - a->findings.count);
    const res_run *run;
    for (uint32_t i = 0, listed = 0; listed < MOST_FINDINGS && (run = res_result_run(a->result, i));
         i++) {
        uint32_t flags = res_run_get_outcome(run)->flags;
        char id[RES_RUN_ID_TEXT_SIZE];
        if (!(flags & RES_RUN_PARTIAL))
            continue;
        add_line(a, "run", STYLE_YELLOW, "%s is %s",
                 res_run_id_format(&res_run_get_info(run)->id, id),
                 flags & RES_RUN_DAMAGED ? "damaged" : "unfinished");
        listed++;
    }
    if (res_result_flags(a->result) & RES_RESULT_NEWER)
        add_line(a, "remark", STYLE_PLAIN,
                 "a later release added parts, of which only the checksums were checked");
}

static units_text count_rows(uint32_t count)
{
    return units_count((double)count - 1);
}

static void add_checks(verification *a, run_counts c)
{
    struct stat status = {0};
    fstat(a->fd, &status);
    add_line(a, "checked", STYLE_PLAIN, "the checksums and the order of all parts of its %s",
             units_bytes((double)status.st_size).text);
    add_line(a, "checked", STYLE_PLAIN,
             "the references among modules (%s), functions (%s), locations (%s) and stacks (%s)",
             count_rows(res_result_module_count(a->result)).text,
             count_rows(res_result_function_count(a->result)).text,
             count_rows(res_result_location_count(a->result)).text,
             count_rows(res_result_stack_count(a->result)).text);
    uint64_t whole = c.runs - c.damaged - c.unfinished;
    if (whole)
        add_line(a, "checked", STYLE_PLAIN, "the stored sums of %s run%s against %s totals",
                 units_count((double)whole).text, res_plural(whole), whole == 1 ? "its" : "their");
    if (c.timelines)
        add_line(a, "checked", STYLE_PLAIN, "the sums against the %s sample%s of %s time line%s",
                 units_count((double)c.timeline_samples).text, res_plural(c.timeline_samples),
                 units_count((double)c.timelines).text, res_plural(c.timelines));
}

static const char *verdict_of(const verification *a, run_counts c, bool is_partial)
{
    if (!is_partial)
        return a->is_result_file ? "whole" : "parsed";
    return c.unfinished && !c.damaged ? "unfinished" : "damaged";
}

res_status report_verify(const report *r, input_options *source, const char *input, res_error *err)
{
    RES_SCOPED(verification_deinit) verification a = {r, .fd = -1};
    RES_TRY(read_input(&a, source, input, err));
    bool is_text = r->format == FORMAT_TEXT;
    bool is_partial = res_result_flags(a.result) & RES_RESULT_PARTIAL;
    run_counts c = count_runs(a.result);
    source->has_met_partial_input = is_partial;
    grid_add_column(&a.g, is_text ? "" : "item", GRID_TEXT);
    grid_add_column(&a.g, is_text ? "" : "text", GRID_PROSE);
    if (is_text)
        report_print_line(r, is_partial ? STYLE_RED : STYLE_GREEN, "%s: %s", a.name,
                          verdict_of(&a, c, is_partial));
    else
        add_line(&a, "verdict", STYLE_PLAIN, "%s", verdict_of(&a, c, is_partial));
    add_findings(&a, is_partial);
    if (a.is_result_file)
        add_checks(&a, c);
    else
        add_line(
            &a, "checked", STYLE_PLAIN,
            "only that it can be parsed: it is no .res file, so changed figures would not show");
    if (is_partial)
        add_line(&a, "advice", STYLE_PLAIN, "rconvert INPUT -o NEW.res keeps what is intact");
    return report_print(r, &a.g, err);
}
