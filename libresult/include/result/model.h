/* The records of a result, as writers take them and readers hand them out.
 *
 * A result holds runs over shared tables of modules, functions, locations, stacks and label sets.
 * Threads and events belong to one run. Ids are dense, and id 0 means "none" in every table;
 * runs and events are counted from 0. */
#ifndef RESULT_MODEL_H
#define RESULT_MODEL_H

#include <result/base.h>

/* ---- Symbols ---- */

#define RES_MODULE_KERNEL 1U     /* the kernel or one of its modules */
#define RES_MODULE_EXECUTABLE 2U /* the program of a process, as opposed to a library */
#define RES_MODULE_JIT 4U        /* code made at run time; offsets count from its map's start */

typedef struct res_module {
    uint32_t struct_size;
    uint32_t flags; /* RES_MODULE_* */
    const char *path;
    const char *build_id; /* lower-case hex, or an import's own text; "" if unknown */
    const char *anchor; /* from where offsets count: a kernel's symbol, or a place in a JIT's map */
} res_module;

#define RES_FUNCTION_LOCAL 1U   /* has internal linkage, so its name may be taken twice */
#define RES_FUNCTION_HOMONYM 2U /* its binary has another local function of this name */

typedef struct res_function {
    uint32_t struct_size;
    uint32_t flags;           /* RES_FUNCTION_* */
    const char *name;         /* readable, with parameters where the language overloads */
    const char *linkage_name; /* the symbol; "" if it is the same as `name` or unknown */
    const char *file;
    uint64_t start_line;
} res_function;

#define RES_LOCATION_RETURN 1U     /* a return address: the call is one byte earlier */
#define RES_LOCATION_NO_ADDRESS 2U /* the source gave names only, and file_offset is 0 */

/* A place in code. Never a run-time address, so that it means the same in every run. */
typedef struct res_location {
    uint64_t file_offset;
    uint32_t module;
    uint32_t flags; /* RES_LOCATION_* */
} res_location;

/* One level of a location's inline chain. Chains run from the innermost inlined function to the
 * real one; each outer frame has the line of its call to the frame before it. */
typedef struct res_frame {
    const char *file;
    uint32_t function;
    uint32_t line; /* 0 if unknown */
} res_frame;

/* A stack is its leaf location and the stack of its callers, whose id is always lower. */
typedef struct res_stack {
    uint32_t parent;
    uint32_t location;
} res_stack;

/* A sample's label: text if `text` is not NULL, else a number with a unit. Here alone, a reader
 * hands out NULL text. */
typedef struct res_label {
    const char *key;
    const char *text;
    const char *unit;
    int64_t number;
} res_label;

#define RES_ATTACHMENT_SOURCE 1U   /* a source file, named by its recorded path */
#define RES_ATTACHMENT_ANALYSIS 2U /* the definition of an analysis */
#define RES_ATTACHMENT_CODE 3U     /* a function's machine code: see code.proto. Since 1.1 */

typedef struct res_attachment {
    uint32_t struct_size;
    uint32_t kind; /* RES_ATTACHMENT_* */
    const char *name;
    const void *content;
    uint64_t content_bytes;
} res_attachment;

/* ---- Runs ---- */

typedef struct res_run_id {
    uint8_t bytes[16];
} res_run_id;

#define RES_RUN_ID_TEXT_SIZE 33

/* Writes an id as 32 hex digits and returns `text`. */
RES_API const char *res_run_id_format(const res_run_id *id, char text[RES_RUN_ID_TEXT_SIZE]);

/* Reads 32 hex digits. False if `text` is anything else. */
RES_API bool res_run_id_parse(const char *text, res_run_id *id);

typedef struct res_pair {
    const char *key;
    const char *value;
} res_pair;

/* What is known when a run begins. Zero or "" means unknown. */
typedef struct res_run_info {
    uint32_t struct_size;
    uint32_t cpu_count;
    res_run_id id;         /* a writer makes a random one in place of all zeros */
    int64_t start_unix_ns; /* wall clock */
    uint64_t origin_ns;    /* the time line's clock at that instant */
    const char *const *command;
    uint64_t command_count;
    const char *host;
    const char *architecture; /* as `uname -m` spells it */
    const char *cpu_model;
    const char *kernel;
    const char *tool;       /* what recorded the run */
    const res_pair *labels; /* the user's own, for selecting and grouping runs */
    uint64_t label_count;
} res_run_info;

/* The key of a property that tells users what was lost, skipped or guessed. It may repeat. */
#define RES_PROPERTY_NOTE "note"

/* A text that exactly the two runs of a pair share, and no run of any other recording. They ran
 * side by side or one right after the other, so they met much the same noise. Since 1.1. */
#define RES_PROPERTY_PAIR "pair"

/* Present, with any value, if the run took turns with the other of its pair. Its elapsed time then
 * means nothing. A collapsed run has it if any of its members does. Since 1.1. */
#define RES_PROPERTY_TOGETHER "together"

/* Present, with any value, if the run's rows are separate measurements, such as the benchmarks of a
 * suite, and not parts of one program. No work moves between them, and a small one matters too.
 * Since 1.1. */
#define RES_PROPERTY_INDEPENDENT_ROWS "independent_rows"

typedef enum res_event_kind {
    RES_KIND_OTHER = 0, /* writers and readers look the name up among the well-known events */
    RES_KIND_CPU_TIME = 1,
    RES_KIND_CYCLES = 2,
    RES_KIND_INSTRUCTIONS = 3,
    RES_KIND_PAGE_FAULTS = 4,
    RES_KIND_CONTEXT_SWITCHES = 5,
    RES_KIND_BRANCHES = 6,
    RES_KIND_SAMPLES = 7 /* the number of samples behind another event, as in pprof */
} res_event_kind;

#define RES_EVENT_NO_COUNTS 1U    /* the source has values but no numbers of samples */
#define RES_EVENT_COUNTED_ONLY 2U /* never sampled: it has a counter at most */
#define RES_EVENT_NO_KERNEL 4U    /* kernel mode was left out */
#define RES_EVENT_NO_USER 8U      /* user mode was left out */
#define RES_EVENT_DEFAULT 16U     /* the one to show first */
#define RES_EVENT_PERF 32U        /* perf_type and perf_config are set */
#define RES_EVENT_SIBLING 64U     /* in a collapsed run: its own run had another of its kind */

/* A value v of an event stands for v / 10^scale units. */
typedef struct res_event {
    uint32_t struct_size;
    uint32_t flags; /* RES_EVENT_* */
    const char *name;
    const char *unit; /* "nanoseconds", "count", or the source's own */
    uint32_t scale;
    uint32_t kind; /* a res_event_kind */
    uint64_t period;
    uint64_t frequency_hz;
    uint32_t group; /* events that are read together share a number above 0 */
    uint32_t perf_type;
    uint64_t perf_config;
    uint64_t run_count; /* runs that add up to it: more than 1 only in a collapsed run */
} res_event;

typedef enum res_dimension {
    RES_DIMENSION_OTHER = 0,
    RES_DIMENSION_TIME = 1,
    RES_DIMENSION_BYTES = 2
} res_dimension;

/* What a unit measures. *size is one unit in nanoseconds or bytes, and 1 for any other. */
RES_API res_dimension res_unit_dimension(const char *unit, int64_t *size);

/* An event's exact total over a whole run, already scaled up if it was multiplexed. */
typedef struct res_counter {
    int64_t value;
    uint64_t enabled_ns; /* both times are 0 if unknown */
    uint64_t running_ns;
} res_counter;

#define RES_RUN_UNFINISHED 1U /* the recorder stopped before the run's end */
#define RES_RUN_DAMAGED 2U    /* part of its data was lost */
#define RES_RUN_EXITED 4U     /* exit_status is set */
#define RES_RUN_CPU_TIMES 8U  /* user_ns and system_ns are set */
#define RES_RUN_SWITCHES 16U  /* every thread switch was recorded */
#define RES_RUN_PARTIAL (RES_RUN_UNFINISHED | RES_RUN_DAMAGED)

/* What is known when a run ends. In a collapsed run, times, sizes and counts are sums. */
typedef struct res_run_outcome {
    uint32_t struct_size;
    uint32_t flags; /* RES_RUN_* */
    uint64_t elapsed_ns;
    uint64_t user_ns;
    uint64_t system_ns;
    int64_t exit_status; /* 128 + N after signal N */
    uint64_t thread_count;
    uint64_t lost_samples; /* dropped by the kernel or the recorder, other records included */
    uint64_t throttles;    /* times that the kernel paused sampling */
    uint64_t cut_stacks;   /* samples whose stack does not reach its thread's entry */
    /* Entry N is the time during which exactly N CPUs ran the program. */
    const uint64_t *busy_ns;
    uint64_t busy_count;
    uint64_t max_rss_bytes; /* peak memory of the largest process; 0 if unknown. Since 1.1 */
} res_run_outcome;

/* ---- Samples ---- */

#define RES_NO_ID (-1) /* a pid, tid or CPU that is not known */

/* A thread under one name: a thread that is renamed, or calls exec, gets a second record. */
typedef struct res_thread {
    int32_t pid;
    int32_t tid;
    const char *name;
    const char *process_name;
} res_thread;

typedef struct res_sample {
    uint64_t time_ns; /* on the clock of the run's origin_ns */
    int64_t value;    /* its weight: the period */
    uint32_t event;
    uint32_t thread;
    uint32_t stack;
    uint32_t labels;
    int32_t cpu;       /* or RES_NO_ID */
    uint32_t reserved; /* 0 */
} res_sample;

/* All samples of one event that share a thread, a label set and a stack. */
typedef struct res_sum {
    int64_t value;
    uint64_t count;
    uint32_t thread;
    uint32_t stack;
    uint32_t labels;
    uint32_t reserved; /* 0 */
} res_sum;

#define RES_SWITCH_IN 0U
#define RES_SWITCH_OUT 1U       /* it waits, or has ended */
#define RES_SWITCH_PREEMPTED 2U /* it could have gone on */

typedef struct res_switch {
    uint64_t time_ns;
    uint32_t thread;
    int32_t cpu;
    uint32_t kind;     /* RES_SWITCH_* */
    uint32_t reserved; /* 0 */
} res_switch;

/* A task is named by a label set with these two keys. Samples taken inside it carry them too. */
#define RES_LABEL_TASK "task"
#define RES_LABEL_TASK_DOMAIN "domain"

/* The path of the cgroup in which a sample was taken, such as /system.slice/nginx.service.
 * Since 1.1. */
#define RES_LABEL_CGROUP "cgroup"

/* The event that holds each thread's time, on a CPU or not. Its samples have a state, and those
 * that wait also have the name of the system call in which they do. Since 1.1 */
#define RES_EVENT_NAME_WALL_CLOCK "wall-clock"
#define RES_LABEL_STATE "state"
#define RES_STATE_RUNNING "running"
#define RES_STATE_READY "ready" /* it could have run, but had no CPU */
#define RES_STATE_WAITING "waiting"
#define RES_LABEL_WAIT "wait"

/* One instance of a task on the time line. */
typedef struct res_span {
    uint64_t time_ns;
    uint64_t duration_ns;
    uint32_t thread;
    uint32_t labels;
    uint32_t depth;    /* tasks that enclose it */
    uint32_t reserved; /* 0 */
} res_span;

/* `count` instances that took up to `limit_ns`, and longer than the bucket before. */
typedef struct res_bucket {
    uint64_t limit_ns;
    uint64_t count;
} res_bucket;

/* All instances of one task on one thread. Exact even where spans were thinned. */
typedef struct res_task {
    uint32_t struct_size;
    uint32_t thread;
    const char *domain;
    const char *name;
    uint64_t count;
    uint64_t total_ns;
    uint64_t max_ns;
    uint64_t thread_ns;        /* how long its thread was observed */
    const res_bucket *buckets; /* by rising limit */
    uint64_t bucket_count;
} res_task;

#endif
