/* The code that a recording maps: files, JIT regions and the kernel. Each distinct address in it
 * is given a location, a request for its name and a rule for unwinding, once. */
#ifndef CAPTURE_RECORDS_MODULE_CACHE_H
#define CAPTURE_RECORDS_MODULE_CACHE_H

#include "capture/records/address_space.h"
#include "capture/records/decoder.h"
#include "capture/records/jit.h"
#include "capture/symbols/symbolizer.h"
#include "capture/unwind/cfi.h"
#include "support/pool.h"

typedef enum res_code_kind { RES_CODE_FILE, RES_CODE_JIT, RES_CODE_KERNEL } res_code_kind;

typedef struct res_cached_module {
    res_code_kind kind;
    res_module module;
    uint32_t module_id; /* 0 until it has a location */
    res_binary_query query;
    uint64_t inode_generation; /* 0 if unknown */
    bool was_sought;
    res_binary_miss miss;
    res_binary *binary;
    res_cfi *cfi;
    res_jit *jit;
    uint64_t anchor_addr; /* for the kernel; 0 if unknown */
    res_symbol_source *symbols;
    res_map locations;     /* by offset and return flag */
    uint64_t sample_count; /* in this run */
    bool is_reported;      /* if it has no names, even though it only holds callers */
    bool has_copied_text;  /* see copied_text.h */
    uint32_t file_key;
    uint32_t idle_runs;   /* that have begun since it was last mapped */
    bool is_still_mapped; /* set before a rotation, which it then outlives */
    char texts[];         /* its path, build id and recorded path */
} res_cached_module;

/* Zeroed, but for `opts` and `symbolizer`, it is empty. */
typedef struct res_module_cache {
    const res_pipeline_opts *opts;
    res_symbolizer *symbolizer;
    res_pool text; /* only what does not come and go with programs */
    res_pool file_keys;
    res_bytes key;                      /* in hand */
    RES_VEC(res_cached_module *) files; /* by key; NULL where one was dropped */
    RES_VEC(res_cached_module *) all;
    res_pool listed_paths;
    RES_VEC(const char *) listed_build_ids; /* by listed path */
    res_cached_module *kernel;
    res_symbol_source *live_kernel_symbols;
    uint32_t unknown_location;
    res_jit_run jit_run;
} res_module_cache;

/* Destroy the symbolizer first. */
void res_module_cache_deinit(res_module_cache *cache);

/* After a run, keeps the files that the next may map again, and drops all other code. */
void res_module_cache_end_run(res_module_cache *cache);

/* Ends a run, and goes on to another writer. Of the modules that go, nothing stays behind. */
RES_MUST_USE res_status res_module_cache_rotate(res_module_cache *cache, res_error *err);

RES_MUST_USE res_status res_module_cache_list_build_id(res_module_cache *cache, const char *path,
                                                       const char *build_id, res_error *err);

/* Whether a map of this name holds code that was made at run time. */
bool res_is_anonymous_map(const char *path);

/* The file of a user map. When live, it is opened at once, before it can be deleted. */
RES_MUST_USE res_status res_module_cache_add_file(res_module_cache *cache, const res_record *record,
                                                  res_cached_module **out, res_error *err);

/* The code that one process makes at run time. The arguments are those of res_jit_create. */
RES_MUST_USE res_status res_module_cache_add_jit(res_module_cache *cache, int32_t pid,
                                                 uint64_t born_ns, res_jit *parent,
                                                 res_cached_module **out, res_error *err);

RES_MUST_USE res_status res_module_cache_finish_jits(res_module_cache *cache, res_error *err);

RES_MUST_USE res_status res_module_cache_map_kernel(res_module_cache *cache,
                                                    const res_record *record,
                                                    res_address_space *address_space,
                                                    res_error *err);

static inline uint64_t res_location_key(uint64_t offset, bool is_return)
{
    return offset << 1 | is_return;
}

/* These take the mapping that holds the address. Without code there, the location is the unknown
 * one, and *rule is NULL. */
RES_MUST_USE res_status res_module_cache_locate(res_module_cache *cache, const res_mapping *mapping,
                                                uint64_t runtime_addr, bool is_return,
                                                uint32_t *location, res_error *err);

RES_MUST_USE res_status res_module_cache_find_rule(res_module_cache *cache,
                                                   const res_machine *machine,
                                                   const res_mapping *mapping,
                                                   uint64_t runtime_addr, bool is_return,
                                                   const res_cfi_rule **rule, res_error *err);

/* Lists in one line the sampled modules that have no names, and why. *out is NULL if there are
 * none, and otherwise the caller frees it. */
RES_MUST_USE res_status res_module_cache_describe_misses(res_module_cache *cache, char **out,
                                                         res_error *err);

#endif
