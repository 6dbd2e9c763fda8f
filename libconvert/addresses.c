/* Checks a profiler's mappings and addresses, and hands them to the pipeline of recordings. */
#include "capture/records/host.h"
#include "format_support/input.h"
#include "support/cancel.h"
#include "support/text.h"

#include <inttypes.h>
#include <result/addresses.h>

struct res_address_resolver {
    res_pipeline *pipeline;
    res_cancel cancel;
    bool is_live;
    bool is_finished;
    uint64_t address_count;
    uint64_t unmapped_count;
};

RES_DEFINE_SCOPED(res_address_resolver, res_address_resolver_destroy)

res_status res_address_resolver_create(res_writer *writer, uint32_t run,
                                       const res_address_resolver_opts *opts,
                                       res_address_resolver **out, res_error *err)
{
    res_address_resolver_opts own;
    RES_TRY(res_struct_copy(&own, sizeof own, opts, err));
    RES_TRY(res_flags_check(own.flags, RES_ADDRESSES_LIVE | RES_ADDRESSES_DEBUGINFOD, err));
    RES_TRY(res_check_symbol_places(own.symfs, own.kallsyms, err));
    RES_SCOPED(res_address_resolver_destroy_scoped) res_address_resolver *resolver = NULL;
    RES_TRY(res_allocate(&resolver, 1, err));
    resolver->cancel = own.cancel;
    resolver->is_live = own.flags & RES_ADDRESSES_LIVE;
    res_pipeline_opts pipeline_opts = {.writer = writer,
                                       .run = run,
                                       .architecture = "", /* only unwinding needs it */
                                       .is_live = resolver->is_live,
                                       .search = {own.symfs, own.flags & RES_ADDRESSES_DEBUGINFOD},
                                       .kallsyms = own.kallsyms,
                                       .listener = own.listener,
                                       .cancel = own.cancel};
    RES_TRY(res_pipeline_create(&pipeline_opts, &resolver->pipeline, err));
    *out = RES_TAKE(resolver);
    return RES_OK;
}

void res_address_resolver_destroy(res_address_resolver *resolver)
{
    if (!resolver)
        return;
    res_pipeline_destroy(resolver->pipeline);
    free(resolver);
}

static res_status check_unfinished(const res_address_resolver *resolver, res_error *err)
{
    return resolver->is_finished ? res_fail(err, RES_E_INVALID, "the resolver has finished")
                                 : RES_OK;
}

/* ---- Mappings ---- */

/* As in perf's records, a longer id is known by its first bytes. */
static res_status read_build_id(const char *path, const char *text, res_map_record *map,
                                res_error *err)
{
    if (!res_text_decode_hex(text, map->build_id, RES_BUILD_ID_BYTES, &map->build_id_size))
        return res_fail(err, RES_E_INVALID, "%s: the build id '%.200s' is not bytes in hex", path,
                        text);
    return RES_OK;
}

res_status res_address_resolver_add_mapping(res_address_resolver *resolver,
                                            const res_code_mapping *mapping, res_error *err)
{
    res_code_mapping own;
    RES_TRY(check_unfinished(resolver, err));
    RES_TRY(res_struct_copy(&own, sizeof own, mapping, err));
    RES_TRY(res_flags_check(own.flags, RES_MAPPING_PROGRAM, err));
    const char *path = own.path ? own.path : "";
    if (own.end <= own.start)
        return res_fail(err, RES_E_INVALID,
                        "the mapping of '%s' at 0x%" PRIx64 " does not end after its start", path,
                        own.start);
    bool is_kernel = own.pid == RES_NO_ID;
    res_record record = {
        .kind = RES_RECORD_MAP,
        .misc = is_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER,
        .pid = own.pid,
        .tid = own.pid,
        .bytes =
            is_kernel && res_text_equals(path, RES_KERNEL_NAME) ? RES_KERNEL_NAME "_text" : path,
        .map = {own.start, own.end - own.start, own.file_offset, own.device, own.inode}};
    RES_TRY(read_build_id(path, own.build_id ? own.build_id : "", &record.map, err));
    return res_pipeline_add_map(resolver->pipeline, &record, own.flags & RES_MAPPING_PROGRAM, err);
}

typedef struct process_maps {
    res_pipeline *pipeline;
    size_t count;
} process_maps;

/* Threads are left to the caller, who adds the samples. */
static res_status take_map(void *context, const res_record *record, res_error *err)
{
    process_maps *maps = context;
    return record->kind == RES_RECORD_MAP
               ? res_pipeline_add_map(maps->pipeline, record, maps->count++ == 0, err)
               : RES_OK;
}

res_status res_address_resolver_add_process(res_address_resolver *resolver, int32_t pid,
                                            res_error *err)
{
    RES_TRY(check_unfinished(resolver, err));
    if (!resolver->is_live)
        return res_fail(err, RES_E_INVALID, "reading a process needs RES_ADDRESSES_LIVE");
    process_maps maps = {resolver->pipeline};
    RES_TRY(res_host_describe_process(pid, take_map, &maps, err));
    if (maps.count == 0)
        return res_fail(err, RES_E_UNSUPPORTED,
                        "process %d has ended, or its mappings may not be read", pid);
    return RES_OK;
}

/* ---- Stacks ---- */

res_status res_address_resolver_add_stack(res_address_resolver *resolver,
                                          const res_raw_stack *stack, uint32_t *id, res_error *err)
{
    res_raw_stack own;
    RES_TRY(check_unfinished(resolver, err));
    RES_TRY(res_struct_copy(&own, sizeof own, stack, err));
    RES_TRY(res_flags_check(own.flags, RES_RAW_FIRST_IS_RETURN | RES_RAW_CALL_SITES, err));
    if (own.kernel_count > own.address_count)
        return res_fail(err, RES_E_INVALID,
                        "a stack of %" PRIu64 " addresses cannot have %u in the kernel",
                        own.address_count, own.kernel_count);
    if (own.address_count == 0) {
        *id = 0;
        return RES_OK;
    }
    res_walked_stack walked = {own.pid,
                               own.addresses,
                               own.address_count,
                               own.kernel_count,
                               .starts_with_return = own.flags & RES_RAW_FIRST_IS_RETURN,
                               .lists_call_sites = own.flags & RES_RAW_CALL_SITES};
    resolver->address_count += own.address_count;
    return res_pipeline_add_stack(resolver->pipeline, &walked, id, &resolver->unmapped_count, err);
}

res_status res_address_resolver_finish(res_address_resolver *resolver, res_error *err)
{
    RES_TRY(check_unfinished(resolver, err));
    resolver->is_finished = true;
    RES_TRY(res_cancel_check(&resolver->cancel, err));
    res_run_outcome unused = {RES_SIZE(res_run_outcome)};
    RES_TRY(res_pipeline_finish(resolver->pipeline, &unused, err));
    if (resolver->unmapped_count == 0)
        return RES_OK;
    char text[128];
    snprintf(text, sizeof text, "no mapping holds %" PRIu64 " of %" PRIu64 " addresses",
             resolver->unmapped_count, resolver->address_count);
    return res_pipeline_note(resolver->pipeline, text, err);
}
