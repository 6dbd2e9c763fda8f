/* What all tools share: options, help, messages and exit statuses. */
#ifndef TOOLS_CLI_H
#define TOOLS_CLI_H

#include "support/vec.h"

#include <result/model.h>

enum {
    CLI_DONE = 0,
    CLI_FAILED = 1,
    CLI_USAGE = 2,
    CLI_PARTIAL = 3, /* done, with only the intact part of an input */
    CLI_REGRESSION = 4
};

typedef RES_VEC(const char *) cli_words;
typedef RES_VEC(res_pair) cli_pairs;

/* Stores an option's value at `target`. Returns NULL, or what it expected in place of `text`. */
typedef const char *cli_parser(char *text, void *target);

cli_parser cli_flag;    /* bool */
cli_parser cli_text;    /* const char * */
cli_parser cli_once;    /* the same, but not empty, and a second must not replace the first */
cli_parser cli_word;    /* cli_words, one more each time */
cli_parser cli_pair;    /* cli_pairs, from KEY=VALUE */
cli_parser cli_count;   /* uint64_t, above 0 */
cli_parser cli_percent; /* double, 0 or more, with or without % */
cli_parser cli_seconds; /* uint64_t nanoseconds, from "1.5", "1.5s" or "200ms" */
cli_parser cli_choose;  /* cli_choice */

typedef struct cli_choice {
    const char *const *names; /* ends with NULL */
    unsigned chosen;
    bool is_given;
} cli_choice;

typedef struct cli_option {
    char letter;          /* 0 if it has only a name */
    const char *name;     /* NULL ends a list */
    const char *argument; /* as help calls it; NULL if it takes none */
    cli_parser *parse;
    void *target;
    const char *help;
} cli_option;

typedef struct cli_section {
    const char *title; /* NULL ends a list */
    const cli_option *options;
} cli_section;

typedef struct cli_program {
    const char *name;
    const char *usage;       /* what follows the name */
    const char *description; /* help's text above the options */
    const cli_section *sections;
    const char *epilogue; /* help's text below them: examples, exit statuses */
    bool runs_command;    /* options end at the first other word, and wrong usage exits 125 */
} cli_program;

/* Returns the operands, which end with NULL. Exits after --help, --version or wrong usage. */
char **cli_parse(const cli_program *program, int argc, char **argv, size_t *operand_count);

/* Explains wrong usage in one line, and exits. */
_Noreturn void cli_usage_error(const char *format, ...) RES_PRINTF(1);

/* Prints "TOOL: TEXT" as one line on standard error, with control characters made harmless. */
void cli_remark(const char *format, ...) RES_PRINTF(1);

/* Prints the error, and returns CLI_FAILED. */
int cli_fail(const res_error *err);

/* Prints remarks, and shows progress on a terminal once a job has taken a while. */
res_listener cli_listener(void);

/* Removes the progress line, if there is one. */
void cli_clear_progress(void);

#endif
