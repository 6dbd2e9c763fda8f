/* What the user asked rcollect for. */
#ifndef RCOLLECT_OPTIONS_H
#define RCOLLECT_OPTIONS_H

#include "analysis/definition.h"
#include "common/frames.h"

/* Our own exit statuses, which are those of env. */
enum { STATUS_OWN_FAILURE = 125, STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127 };

typedef enum stack_method { STACKS_DWARF, STACKS_FP, STACKS_NONE } stack_method;

typedef enum sampler_choice { SAMPLER_AUTO, SAMPLER_PERF, SAMPLER_USER } sampler_choice;

typedef enum record_scope {
    SCOPE_COMMAND, /* one that we start, with its threads and children */
    SCOPE_PROCESS, /* some that are running */
    SCOPE_SYSTEM   /* the machine, or the part of it that --cgroup and --cpu leave */
} record_scope;

/* A number is 0 where its option was not given, unless it has a default. */
typedef struct collect_options {
    record_scope scope;
    char **command;
    res_ids pids;
    const char *process_name;
    const char *cgroup;
    const char *cpu_list;
    uint64_t delay_ns;
    uint64_t duration_ns;
    bool takes_children;
    bool starts_paused;

    cli_words events;
    const char *fields; /* of tracepoints, as is the weight */
    const char *weight;
    analysis analysis; /* it has no name unless one was asked for */
    bool spreads_groups;
    uint64_t frequency_hz;
    uint64_t period;
    sampler_choice sampler;
    stack_method stacks;
    uint32_t stack_bytes;
    bool has_wall;
    bool sets_runtimes;
    bool only_counts;
    bool omits_switches;
    bool lists_events;
    bool checks_machine;

    const char *output;
    uint64_t rotation_ns; /* if set, the output is a folder */
    uint64_t kept_files;
    cli_pairs labels;
    uint64_t repeat;
    const char *versus;
    uint64_t together_cpus; /* on which the two commands take turns; 0 without --together */
    bool embeds_source;
    bool embeds_code;
    bool is_quiet;
    frame_options frames; /* of the summary */
} collect_options;

/* Exits after --help or wrong usage. */
void options_parse(collect_options *options, int argc, char **argv);

void options_deinit(collect_options *options);

/* The rate at which to sample where neither -F nor -c is given. */
uint64_t options_default_hz(const collect_options *options);

const char *options_stack_method_name(stack_method method);

#endif
