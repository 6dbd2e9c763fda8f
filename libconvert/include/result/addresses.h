/* Makes named stacks of run-time addresses, for a profiler that takes its own samples. It is part
 * of libresult-convert, and the rules of result.h hold. Since 1.1. */
#ifndef RESULT_ADDRESSES_H
#define RESULT_ADDRESSES_H

#include <result/result.h>

/* It takes one thread at a time, which must also be the only one in the writer. No call of it is
 * safe in a signal handler. After a failure other than RES_E_INVALID, destroy it and the writer,
 * unless the call says otherwise. */
typedef struct res_address_resolver res_address_resolver;

/* The processes are running on this machine when their mappings are added. Their files are then
 * opened at once, through /proc if need be, and the running kernel needs no mapping. */
#define RES_ADDRESSES_LIVE 1U
#define RES_ADDRESSES_DEBUGINFOD 2U /* may fetch binaries from the servers in DEBUGINFOD_URLS */

typedef struct res_address_resolver_opts {
    uint32_t struct_size;
    uint32_t flags;        /* RES_ADDRESSES_* */
    const char *symfs;     /* a folder that holds the recorded machine's binaries */
    const char *kallsyms;  /* the recorded kernel's symbol table */
    res_listener listener; /* told of what gets no names, and why */
    res_cancel cancel;
} res_address_resolver_opts;

/* Makes stacks for `run`, which has begun in `writer`. The writer must outlive the resolver. */
RES_API RES_MUST_USE res_status res_address_resolver_create(res_writer *writer, uint32_t run,
                                                            const res_address_resolver_opts *opts,
                                                            res_address_resolver **out,
                                                            res_error *err);

RES_API void res_address_resolver_destroy(res_address_resolver *resolver);

#define RES_MAPPING_PROGRAM 1U /* the file is its process's program, as opposed to a library */

/* Code in memory, as a line of /proc/PID/maps or a map record of perf describes it. A file gives
 * names only if it has the build id. Without a build id, it must be in `symfs`, or be the very file
 * that a live process has mapped. */
typedef struct res_code_mapping {
    uint32_t struct_size;
    uint32_t flags; /* RES_MAPPING_* */
    int32_t pid;    /* RES_NO_ID for the kernel and its modules */
    uint32_t reserved;
    uint64_t start;
    uint64_t end;         /* the first address past it */
    uint64_t file_offset; /* of `start`. For the kernel itself, the address of its symbol _text */
    /* "" for code made at run time, "[vdso]" for the vDSO, "[kernel.kallsyms]" for the kernel. */
    const char *path;
    const char *build_id; /* in hex; "" if unknown */
    uint64_t device;      /* as stat gives them; 0 if unknown */
    uint64_t inode;
} res_code_mapping;

/* The mapping holds for the stacks that follow, and replaces earlier ones where it overlaps. */
RES_API RES_MUST_USE res_status res_address_resolver_add_mapping(res_address_resolver *resolver,
                                                                 const res_code_mapping *mapping,
                                                                 res_error *err);

/* Adds all the code that a process has mapped now. It needs RES_ADDRESSES_LIVE.
 * RES_E_UNSUPPORTED: the process has ended or may not be read; the resolver stays usable. */
RES_API RES_MUST_USE res_status res_address_resolver_add_process(res_address_resolver *resolver,
                                                                 int32_t pid, res_error *err);

#define RES_RAW_FIRST_IS_RETURN 1U /* the first is a return address too, as from backtrace */
#define RES_RAW_CALL_SITES 2U      /* callers are addresses within their calls, not after them */

/* Unless flags say otherwise, the first address of the kernel's part and of the process's part is
 * an instruction that was interrupted, and the others are return addresses. */
typedef struct res_raw_stack {
    uint32_t struct_size;
    uint32_t flags; /* RES_RAW_* */
    int32_t pid;
    uint32_t kernel_count;     /* how many of the first addresses are the kernel's */
    const uint64_t *addresses; /* innermost first */
    uint64_t address_count;
} res_raw_stack;

/* Adds a stack to the writer, for its samples and sums. Equal stacks give equal ids, and no
 * addresses give 0. It reads no symbols yet. */
RES_API RES_MUST_USE res_status res_address_resolver_add_stack(res_address_resolver *resolver,
                                                               const res_raw_stack *stack,
                                                               uint32_t *id, res_error *err);

/* Gives all addresses their functions, lines and inlined calls, with the help of a thread that ends
 * before it returns. What gets no names is no failure: the listener is told, and the run gets a
 * note. Call it once, before the run ends. */
RES_API RES_MUST_USE res_status res_address_resolver_finish(res_address_resolver *resolver,
                                                            res_error *err);

#endif
