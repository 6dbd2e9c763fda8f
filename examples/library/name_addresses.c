/* A tiny allocation profiler, which notes return addresses and has them named at the end. */
#include <execinfo.h>
#include <result/addresses.h>
#include <stdio.h>
#include <unistd.h>

enum { MAX_DEPTH = 64, MAX_ALLOCATIONS = 8 };

static struct allocation {
    uint64_t addresses[MAX_DEPTH];
    uint64_t depth;
    int64_t bytes;
} allocations[MAX_ALLOCATIONS];
static size_t allocation_count;

/* ---- The program that is profiled ---- */

static void note_allocation(int64_t bytes)
{
    void *frames[MAX_DEPTH];
    int depth = backtrace(frames, MAX_DEPTH);
    if (allocation_count == MAX_ALLOCATIONS)
        return;
    struct allocation *noted = &allocations[allocation_count++];
    for (int i = 0; i < depth; i++)
        noted->addresses[noted->depth++] = (uintptr_t)frames[i];
    noted->bytes = bytes;
}

static void parse(void)
{
    note_allocation(3000);
    puts("parsed"); /* a last call could become a jump, which takes this frame off the stack */
}

/* ---- The profiler ---- */

static bool add_allocations(res_writer *writer, uint32_t run, res_error *err)
{
    const res_address_resolver_opts opts = {RES_SIZE(res_address_resolver_opts),
                                            .flags = RES_ADDRESSES_LIVE};
    const res_event bytes = {RES_SIZE(res_event), .name = "alloc_space", .unit = "bytes"};
    res_address_resolver *resolver = NULL;
    uint32_t event = 0;
    bool failed = res_writer_add_event(writer, run, &bytes, &event, err) ||
                  res_address_resolver_create(writer, run, &opts, &resolver, err) ||
                  res_address_resolver_add_process(resolver, getpid(), err);
    for (size_t i = 0; !failed && i < allocation_count; i++) {
        const res_raw_stack stack = {RES_SIZE(res_raw_stack), .flags = RES_RAW_FIRST_IS_RETURN,
                                     .pid = getpid(), .addresses = allocations[i].addresses,
                                     .address_count = allocations[i].depth};
        res_sum sum = {.count = 1, .value = allocations[i].bytes};
        failed = res_address_resolver_add_stack(resolver, &stack, &sum.stack, err) ||
                 res_writer_add_sum(writer, run, event, &sum, err);
    }
    failed = failed || res_address_resolver_finish(resolver, err);
    res_address_resolver_destroy(resolver);
    return !failed;
}

int main(int argc, char **argv)
{
    note_allocation(1000);
    parse();

    const res_run_info info = {RES_SIZE(res_run_info), .tool = "name_addresses"};
    res_writer *writer = NULL;
    uint32_t run = 0;
    res_error err = {.message = "usage: name_addresses OUTPUT"};
    bool failed = argc != 2 || res_writer_create(argv[1], NULL, &writer, &err) ||
                  res_writer_begin_run(writer, &info, &run, &err) ||
                  !add_allocations(writer, run, &err) ||
                  res_writer_end_run(writer, run, NULL, &err) || res_writer_finish(writer, &err);
    if (failed)
        fprintf(stderr, "%s\n", err.message);
    res_writer_destroy(writer);
    return failed;
}
