#include "common/cli.h"

#include "common/terminal.h"
#include "support/advice.h"
#include "support/formatting.h"
#include "support/text.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

enum { MAX_OPTIONS = 64, FIRST_LONG_CODE = 256, HELP_COLUMN = 28, OWN_FAILURE = 125 };

static const char *program_name = "result";
static int usage_status = CLI_USAGE;
static int shown_percent = -1;

/* ---- Messages ---- */

void cli_clear_progress(void)
{
    if (shown_percent >= 0)
        fputs("\r\033[K", stderr);
    shown_percent = -1;
}

/* How to follow the advice that a message of the libraries ends with; "" if there is none. */
static const char *hint_for(const char *text)
{
    static const char *const hints[][2] = {
        {RES_ADVICE_MERGE, " with rmerge"},
        {RES_ADVICE_RECORD, " with rcollect"},
        {RES_ADVICE_NAME_FIELDS, " with --fields and --weight"},
        {RES_ADVICE_PICK_EVENT, " with --event"},
        {RES_ADVICE_TABLE_BY_EVENT, " (rreport hotspots --by event)"}};
    for (size_t i = 0; i < RES_COUNT_OF(hints); i++) {
        if (res_text_ends_with(text, hints[i][0]))
            return hints[i][1];
    }
    return "";
}

static void print_line(const char *text)
{
    cli_clear_progress();
    RES_AUTO_FREE char *safe = terminal_safe_text(text);
    fprintf(stderr, "%s: %s%s\n", program_name, safe ? safe : "out of memory", hint_for(text));
}

void cli_remark(const char *format, ...)
{
    char text[4096];
    RES_FORMAT_INTO(text, format);
    print_line(text);
}

void cli_usage_error(const char *format, ...)
{
    char text[2048];
    RES_FORMAT_INTO(text, format);
    cli_remark("%s (see %s --help)", text, program_name);
    exit(usage_status);
}

int cli_fail(const res_error *err)
{
    print_line(err->message);
    return CLI_FAILED;
}

static void print_remark(void *context, const char *text)
{
    (void)context;
    print_line(text);
}

static void show_progress(void *context, uint64_t done, uint64_t total)
{
    (void)context;
    if (done >= total) {
        cli_clear_progress();
        return;
    }
    int percent = (int)(100.0 * (double)done / (double)total);
    /* A quick job should not flicker. */
    if (percent != shown_percent && clock() > CLOCKS_PER_SEC / 3) {
        fprintf(stderr, "\r%s: %d%%\033[K", program_name, percent);
        shown_percent = percent;
    }
}

res_listener cli_listener(void)
{
    return (res_listener){print_remark, isatty(STDERR_FILENO) ? show_progress : NULL, NULL};
}

/* ---- Values ---- */

const char *cli_flag(char *text, void *target)
{
    (void)text;
    *(bool *)target = true;
    return NULL;
}

const char *cli_text(char *text, void *target)
{
    *(const char **)target = text;
    return *text ? NULL : "a value";
}

const char *cli_once(char *text, void *target)
{
    if (*(const char **)target)
        return "one value, and cannot be repeated";
    return *text ? cli_text(text, target) : "a value";
}

const char *cli_word(char *text, void *target)
{
    return *text && res_vec_push((cli_words *)target, text, NULL) == RES_OK ? NULL : "a value";
}

const char *cli_pair(char *text, void *target)
{
    char *equals = strchr(text, '=');
    if (!equals || equals == text)
        return "KEY=VALUE";
    *equals = '\0';
    res_pair pair = {text, equals + 1};
    return res_vec_push((cli_pairs *)target, pair, NULL) == RES_OK ? NULL : "fewer values";
}

const char *cli_count(char *text, void *target)
{
    char *end;
    errno = 0;
    uint64_t count = strtoull(text, &end, 10);
    *(uint64_t *)target = count;
    return isdigit((unsigned char)*text) && !*end && !errno && count ? NULL
                                                                     : "a whole number above 0";
}

static bool read_number(const char *text, double *number, const char **unit)
{
    char *end;
    *number = strtod(text, &end);
    *unit = end;
    return end != text && isfinite(*number) && *number >= 0;
}

const char *cli_percent(char *text, void *target)
{
    const char *unit;
    bool is_valid = read_number(text, target, &unit) && (!*unit || res_text_equals(unit, "%"));
    return is_valid ? NULL : "a percentage, such as 5 or 0.5";
}

const char *cli_seconds(char *text, void *target)
{
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"", 1e9}, {"s", 1e9}, {"ms", 1e6}, {"us", 1e3}, {"m", 60e9}, {"h", 3600e9}};
    double number;
    const char *unit;
    bool is_number = read_number(text, &number, &unit);
    for (size_t i = 0; is_number && i < RES_COUNT_OF(units); i++) {
        if (res_text_equals(unit, units[i].name) && number * units[i].ns < (double)INT64_MAX) {
            *(uint64_t *)target = (uint64_t)llround(number * units[i].ns);
            return NULL;
        }
    }
    return "seconds, such as 2, 0.5 or 200ms";
}

const char *cli_choose(char *text, void *target)
{
    static char expected[512];
    cli_choice *choice = target;
    size_t used = 0;
    for (unsigned i = 0; choice->names[i] && used < sizeof expected; i++) {
        if (strcasecmp(text, choice->names[i]) == 0) {
            choice->chosen = i;
            choice->is_given = true;
            return NULL;
        }
        const char *separator = i == 0 ? "" : choice->names[i + 1] ? ", " : " or ";
        used += (size_t)snprintf(expected + used, sizeof expected - used, "%s%s", separator,
                                 choice->names[i]);
    }
    return expected;
}

/* ---- Options ---- */

/* Up to a line break or, in a text that is put together at run time, the last space that fits. */
static int line_length(const char *text)
{
    enum { ROOM = 80 - HELP_COLUMN };
    size_t length = strcspn(text, "\n");
    const char *space = length > ROOM ? memrchr(text, ' ', ROOM + 1) : NULL;
    return (int)(space ? (size_t)(space - text) : length);
}

static void print_option(const cli_option *option)
{
    int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
    width += printf("--%s", option->name);
    if (option->argument)
        width += printf(" %s", option->argument);
    if (width > HELP_COLUMN - 2) {
        putchar('\n');
        width = 0;
    }
    for (const char *line = option->help; *line; width = 0) {
        int length = line_length(line);
        printf("%*s%.*s\n", HELP_COLUMN - width, "", length, line);
        line += length + (line[length] != '\0');
    }
}

static void print_help(const cli_program *program, const cli_option *standard)
{
    printf("Usage: %s %s\n\n%s\n", program->name, program->usage, program->description);
    for (const cli_section *section = program->sections; section->title; section++) {
        printf("\n%s:\n", section->title);
        for (const cli_option *option = section->options; option->name; option++)
            print_option(option);
    }
    putchar('\n');
    for (; standard->name; standard++)
        print_option(standard);
    printf("\n%s\n", program->epilogue);
}

/* The options as getopt_long wants them. */
typedef struct option_list {
    const cli_option *options[MAX_OPTIONS];
    struct option names[MAX_OPTIONS + 1];
    char letters[2 * MAX_OPTIONS + 3];
    int count;
} option_list;

static void list_options(option_list *list, const cli_option *options)
{
    for (const cli_option *option = options; option->name; option++) {
        if (list->count == MAX_OPTIONS)
            abort();
        list->options[list->count] = option;
        list->names[list->count] =
            (struct option){option->name, option->argument ? required_argument : no_argument, NULL,
                            option->letter ? option->letter : FIRST_LONG_CODE + list->count};
        list->count++;
        if (option->letter)
            sprintf(strchr(list->letters, '\0'), "%c%s", option->letter,
                    option->argument ? ":" : "");
    }
}

static const cli_option *option_with_code(const option_list *list, int code)
{
    for (int i = 0; i < list->count; i++) {
        if (list->names[i].val == code)
            return list->options[i];
    }
    return NULL;
}

/* getopt_long takes abbreviations, whose meaning a later release's options would change. */
static void refuse_abbreviation(const cli_option *option, const char *word)
{
    size_t length = strcspn(word, "=");
    if (length != strlen("--") + strlen(option->name))
        cli_usage_error("unknown option %.*s; write --%s in full", (int)length, word, option->name);
}

static _Noreturn void refuse_option(const option_list *list, const char *word)
{
    const cli_option *option = option_with_code(list, optopt);
    if (option && option->argument)
        cli_usage_error("%s needs %s", word, option->argument);
    if (option)
        cli_usage_error("--%s takes no value", option->name);
    if (optopt)
        cli_usage_error("unknown option -%c", optopt);
    cli_usage_error("unknown option %s", word);
}

char **cli_parse(const cli_program *program, int argc, char **argv, size_t *operand_count)
{
    program_name = program->name;
    usage_status = program->runs_command ? OWN_FAILURE : CLI_USAGE;
    terminal_init();
    /* A file-size limit is then a failed write, with a message. A command would inherit this. */
    if (!program->runs_command)
        signal(SIGXFSZ, SIG_IGN);

    bool wants_help = false;
    bool wants_version = false;
    const cli_option standard[] = {
        {'h', "help", NULL, cli_flag, &wants_help, "show this help"},
        {0, "version", NULL, cli_flag, &wants_version, "show the version"},
        {0}};
    option_list list = {0};
    snprintf(list.letters, sizeof list.letters, "%s:", program->runs_command ? "+" : "");
    for (const cli_section *section = program->sections; section->title; section++)
        list_options(&list, section->options);
    list_options(&list, standard);

    for (int code, long_index = -1;
         (code = getopt_long(argc, argv, list.letters, list.names, &long_index)) != -1;
         long_index = -1) {
        const cli_option *option = option_with_code(&list, code);
        if (!option)
            refuse_option(&list, argv[optind - 1]);
        if (long_index >= 0)
            refuse_abbreviation(option, argv[optind - (optarg == argv[optind - 1] ? 2 : 1)]);
        const char *expected = option->parse(optarg, option->target);
        if (expected)
            cli_usage_error("--%s takes %s, not '%s'", option->name, expected, optarg);
    }
    if (wants_help)
        print_help(program, standard);
    else if (wants_version)
        printf("%s %s\n", program->name, res_version());
    if (wants_help || wants_version)
        exit(fflush(stdout) == 0 ? CLI_DONE : CLI_FAILED);
    *operand_count = (size_t)(argc - optind);
    return argv + optind;
}
