#include "rcollect/targets/sides.h"

#include "support/text.h"

#include <unistd.h>

#define BLANKS " \t"

/* What may begin a command line, and is no program. */
static const char *const shell_words[] = {".",    ":",      "cd",  "command", "eval",  "exec",
                                          "exit", "export", "set", "ulimit",  "umask", "unset"};

/* Whether a shell would do no more than split the line at its blanks. */
static bool is_plain(const char *line)
{
    line += strspn(line, BLANKS);
    size_t first_length = strcspn(line, BLANKS);
    for (size_t i = 0; i < RES_COUNT_OF(shell_words); i++) {
        if (strlen(shell_words[i]) == first_length && res_text_starts_with(line, shell_words[i]))
            return false;
    }
    return !strpbrk(line, "|&;<>()$`\\\"'*?[#~{!\n") && !memchr(line, '=', first_length);
}

static res_status split_line(side_list *list, const char *line, command_side *out, res_error *err)
{
    char **words;
    RES_TRY(res_arena_allocate(&list->words, &words, strlen(line) + 1, err));
    char *copy = res_arena_copy(&list->words, line, strlen(line));
    if (!copy)
        return res_fail_memory(err);
    char *rest;
    for (size_t count = 0; (words[count] = strtok_r(count ? NULL : copy, BLANKS, &rest));)
        count++;
    out->shown = out->started = words;
    return RES_OK;
}

/* `arguments` become the script's "$@". */
static res_status start_by_shell(side_list *list, const char *script, char *const *arguments,
                                 command_side *out, res_error *err)
{
    size_t count = 0;
    while (arguments && arguments[count])
        count++;
    const char *const shell[] = {"/bin/sh", "-c", script, count ? "sh" : NULL};
    char **words;
    RES_TRY(res_arena_allocate(&list->words, &words, RES_COUNT_OF(shell) + count + 1, err));
    memcpy(words, shell, sizeof shell);
    for (size_t i = 0; i < count; i++)
        words[RES_COUNT_OF(shell) + i] = arguments[i];
    out->started = words;
    out->shown = arguments ? arguments : words;
    return RES_OK;
}

res_status sides_init(side_list *list, const collect_options *options, res_error *err)
{
    *list = (side_list){.sides = {{NULL, options->command, options->command}}, .count = 1};
    if (!options->versus)
        return RES_OK;
    command_side *base = &list->sides[0];
    command_side *new = &list->sides[list->count++];
    base->label = "base";
    new->label = "new";
    new->index = 1;
    if (is_plain(options->versus))
        return split_line(list, options->versus, new, err);
    /* The shell's start-up is recorded too, so both sides pay for it. */
    RES_TRY(start_by_shell(list, "\"$@\"", options->command, base, err));
    return start_by_shell(list, options->versus, NULL, new, err);
}

void sides_deinit(side_list *list)
{
    res_arena_deinit(&list->words);
}

res_status sides_begin_pair(side_list *list, res_error *err)
{
    if (list->count < 2)
        return RES_OK;
    res_run_id random;
    if (getentropy(&random, sizeof random) != 0)
        return res_fail_errno(err, "cannot draw the order of the runs");
    res_run_id_format(&random, list->pair);
    if (random.bytes[0] & 1) {
        command_side first = list->sides[0];
        list->sides[0] = list->sides[1];
        list->sides[1] = first;
    }
    return RES_OK;
}
