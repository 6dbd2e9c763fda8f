/* The entry for machine code. */
#include "capture/symbols/machine_code.h"

#include <result/convert.h>

res_status res_import_code(res_writer *writer, const res_module *module,
                           const uint64_t *file_offsets, size_t count, const res_import_opts *opts,
                           res_error *err)
{
    res_import_opts ours;
    res_module known;
    RES_TRY(res_struct_copy(&ours, sizeof ours, opts, err));
    RES_TRY(res_flags_check(ours.flags, RES_IMPORT_SUMS_ONLY | RES_IMPORT_DEBUGINFOD, err));
    RES_TRY(res_struct_copy(&known, sizeof known, module, err));
    known.path = known.path ? known.path : "";
    known.build_id = known.build_id ? known.build_id : "";
    const res_binary_search search = {ours.symfs, ours.flags & RES_IMPORT_DEBUGINFOD};
    return res_machine_code_find_and_store(writer, &known, &search, file_offsets, count,
                                           ours.cancel, err);
}
