/* Most locations get their names at once. One waits if nothing is known of its address, or if the
 * runtime may still hold the record of newer code in its buffer. In that case it serves only for a
 * slice of time, so that the samples before and after a change of code can get different names. */
#include "capture/records/jit.h"

#include "capture/records/jit_files.h"
#include "capture/unwind/jit_cfi.h"
#include "support/text.h"

#include <inttypes.h>

/* Code that has lived long is seldom replaced soon, so a slice is a part of its age. */
static const uint64_t SHORTEST_SLICE_NS = 20000000;
enum { SLICES_PER_AGE = 16 };

/* A runtime may announce code a little after it first runs. */
static const uint64_t LONGEST_DELAY_NS = 1000000000;

enum { MOST_ANCESTORS = 8 };

/* Code in the files of the process or of an ancestor. */
typedef struct found_code {
    res_jit_files *files; /* NULL if there is none */
    bool is_in_dump;
    res_jit_match match;
} found_code;

typedef struct waiting_location {
    uint64_t runtime_addr; /* of the instruction */
    uint32_t location;     /* 0 for none */
    uint64_t first_ns;
    uint64_t last_ns;
    uint64_t ends_ns;
    uint64_t sample_count; /* of which it is the innermost JIT frame */
} waiting_location;

typedef struct site {
    found_code found;
    uint64_t found_ns;
    uint64_t version;  /* of the tables then */
    uint32_t location; /* 0 until it is named */
    waiting_location waiting;
    bool is_compiled;
    const res_cfi_rule *rule;
} site;

struct res_jit {
    res_jit_run *run;
    res_jit *parent;
    uint64_t born_ns;
    size_t owners;
    size_t ancestor_count;
    res_jit_files files;

    uint64_t followed_serial;
    uint64_t version; /* changes with any table that it looks in */
    res_map site_ids; /* by address and return flag */
    RES_VEC(site) sites;
    RES_VEC(waiting_location) closed; /* whose slices have ended */
    res_cfi *cfi;
};

res_status res_jit_create(const res_pipeline_opts *opts, res_jit_run *run, int32_t pid,
                          uint64_t born_ns, res_jit *parent, res_jit **out, res_error *err)
{
    RES_TRY(res_allocate(out, 1, err));
    if (parent && parent->ancestor_count == MOST_ANCESTORS)
        parent = parent->parent;
    **out = (res_jit){run, parent, born_ns, .owners = 1, .followed_serial = UINT64_MAX};
    if (parent) {
        parent->owners++;
        (*out)->ancestor_count = parent->ancestor_count + 1;
    }
    res_jit_files_init(&(*out)->files, opts, pid, born_ns);
    if (!parent) /* most children only call exec */
        res_jit_files_hold_folder(&(*out)->files);
    return RES_OK;
}

static void forget_sites(res_jit *jit)
{
    res_map_deinit(&jit->site_ids);
    res_vec_deinit(&jit->sites);
    res_vec_deinit(&jit->closed);
    res_cfi_close(RES_TAKE(jit->cfi));
    jit->followed_serial = UINT64_MAX;
}

void res_jit_destroy(res_jit *jit)
{
    while (jit && --jit->owners == 0) {
        res_jit *parent = jit->parent;
        forget_sites(jit);
        res_jit_files_deinit(&jit->files);
        free(jit);
        jit = parent;
    }
}

res_status res_jit_open_dump(res_jit *jit, const char *path, res_error *err)
{
    return res_jit_files_open_dump(&jit->files, path, jit->run->has_monotonic_clock, err);
}

/* ---- Finding the code ---- */

static res_jit_table *table_of(const found_code *found)
{
    return found->is_in_dump ? &found->files->dump.table : &found->files->map.table;
}

static res_jit_code *code_of(const found_code *found)
{
    return found->files ? &table_of(found)->codes.items[found->match.code - 1] : NULL;
}

static bool is_late(const found_code *found, uint64_t time_ns)
{
    return found->match.is_early && code_of(found)->earliest_ns - time_ns > LONGEST_DELAY_NS;
}

/* Whether newer code may have been there by then, of which the file does not tell yet. */
static bool is_unsettled(const found_code *found, uint64_t time_ns)
{
    const res_jit_files *files = found->files;
    return !files || (found->is_in_dump && files->is_dump_buffered && files->dump.uses_times &&
                      time_ns > files->dump.horizon_ns && !code_of(found)->function->is_python);
}

/* Whether `found` replaces what an earlier source has said. Code that was there comes before any
 * that was announced later, and a map is not buffered as a jitdump is. */
static bool is_better(const found_code *found, const found_code *earlier, uint64_t time_ns)
{
    /* A jitdump's times are exact: that code had yet to be made. */
    if (found->is_in_dump && is_late(found, time_ns))
        return false;
    if (!earlier->files || found->match.is_early)
        return !earlier->files;
    return earlier->match.is_early ||
           (found->files == earlier->files && is_unsettled(earlier, time_ns) &&
            !res_text_equals(code_of(found)->function->texts, code_of(earlier)->function->texts));
}

/* It asks the jitdump before the map, and a process before its ancestors. */
static res_status find_code(res_jit *jit, uint64_t runtime_addr, uint64_t time_ns, found_code *out,
                            res_error *err)
{
    uint64_t until_ns = UINT64_MAX;
    *out = (found_code){0};
    for (res_jit *owner = jit; owner; owner = owner->parent) {
        for (int is_in_dump = 1; is_in_dump >= 0; is_in_dump--) {
            found_code found = {&owner->files, is_in_dump};
            RES_TRY(res_jit_table_find(table_of(&found), runtime_addr, time_ns, &found.match, err));
            if (owner == jit && until_ns > found.match.until_ns)
                until_ns = found.match.until_ns;
            if (found.match.code && is_better(&found, out, time_ns))
                *out = found;
        }
        if (owner->born_ns && time_ns > owner->born_ns)
            time_ns = owner->born_ns;
    }
    out->match.until_ns = until_ns;
    return RES_OK;
}

static uint64_t *doubt_counter(res_jit_run *run, const found_code *found)
{
    return found->is_in_dump ? &run->doubtful_by_clock : &run->doubtful_by_map;
}

static res_status make_frame(const res_jit *jit, const found_code *found, uint64_t runtime_addr,
                             res_frame *frame, res_error *err)
{
    const res_jit_code *code = code_of(found);
    res_function function = res_jit_code_function(code);
    *frame = (res_frame){function.file, .line = (uint32_t)function.start_line};
    if (found->is_in_dump)
        RES_TRY(res_jitdump_find_line(&found->files->dump, code, runtime_addr - code->start,
                                      &frame->file, &frame->line, err));
    if (!*function.file)
        function.file = frame->file;
    return res_writer_add_function(jit->files.opts->writer, &function, &frame->function, err);
}

/* ---- Locations that wait ---- */

static res_status count_doubts(res_jit *jit, const waiting_location *waiting,
                               const found_code *found, res_error *err)
{
    res_jit_run *run = jit->run;
    bool has_changed = false;
    const uint64_t ends[] = {waiting->first_ns, waiting->last_ns};
    for (size_t i = 0; i < RES_COUNT_OF(ends); i++) {
        found_code then;
        RES_TRY(find_code(jit, waiting->runtime_addr, ends[i], &then, err));
        has_changed |= then.files && then.is_in_dump == found->is_in_dump &&
                       code_of(&then)->function != code_of(found)->function;
    }
    if (found->match.is_doubtful)
        *doubt_counter(run, found) += waiting->sample_count;
    else if (has_changed)
        *(found->is_in_dump ? &run->doubtful_by_buffer : &run->doubtful_by_map) +=
            waiting->sample_count;
    else if (is_late(found, waiting->first_ns))
        run->named_late += waiting->sample_count;
    return RES_OK;
}

/* Names the location and clears it, if the files can tell by now. */
static res_status settle(res_jit *jit, waiting_location *waiting, bool is_last, res_error *err)
{
    if (!waiting->location)
        return RES_OK;
    found_code found;
    uint64_t middle_ns = waiting->first_ns + (waiting->last_ns - waiting->first_ns) / 2;
    RES_TRY(find_code(jit, waiting->runtime_addr, middle_ns, &found, err));
    if (!found.files && is_last)
        RES_TRY(find_code(jit, waiting->runtime_addr, waiting->last_ns, &found, err));
    if (!found.files || (!is_last && is_unsettled(&found, waiting->last_ns)))
        return RES_OK;
    res_frame frame;
    RES_TRY(count_doubts(jit, waiting, &found, err));
    RES_TRY(make_frame(jit, &found, waiting->runtime_addr, &frame, err));
    uint32_t location = waiting->location;
    *waiting = (waiting_location){0};
    return res_writer_resolve_location(jit->files.opts->writer, location, &frame, 1, err);
}

static res_status settle_all(res_jit *jit, bool is_last, res_error *err)
{
    size_t kept = 0;
    for (size_t i = 0; i < jit->closed.count; i++) {
        RES_TRY(settle(jit, &jit->closed.items[i], is_last, err));
        if (jit->closed.items[i].location)
            jit->closed.items[kept++] = jit->closed.items[i];
    }
    jit->closed.count = kept;
    for (size_t i = 0; i < jit->sites.count; i++)
        RES_TRY(settle(jit, &jit->sites.items[i].waiting, is_last, err));
    return RES_OK;
}

static res_status close_slice(res_jit *jit, site *place, res_error *err)
{
    if (place->waiting.location)
        RES_TRY(res_vec_push(&jit->closed, place->waiting, err));
    place->waiting = (waiting_location){0};
    return RES_OK;
}

/* ---- The sample in hand ---- */

/* A sample without a time is of now, or else of the end. */
static uint64_t time_in_hand(const res_jit *jit)
{
    if (jit->run->time_ns)
        return jit->run->time_ns;
    return jit->files.opts->is_live ? res_jit_now_ns() : INT64_MAX;
}

static res_status follow_files(res_jit *jit, const res_mapping *mapping, uint64_t time_ns,
                               res_error *err)
{
    if (jit->followed_serial == jit->run->serial)
        return RES_OK;
    jit->followed_serial = jit->run->serial;
    uint64_t version = 1;
    for (res_jit *owner = jit; owner; owner = owner->parent) {
        RES_TRY(res_jit_files_follow(&owner->files, mapping, time_ns, err));
        version += owner->files.map.table.codes.count + owner->files.dump.table.codes.count;
    }
    if (version == jit->version)
        return RES_OK;
    jit->version = version;
    return settle_all(jit, false, err);
}

static res_status find_site(res_jit *jit, const res_mapping *mapping, uint64_t runtime_addr,
                            bool is_return, uint64_t time_ns, site **out, res_error *err)
{
    RES_TRY(follow_files(jit, mapping, time_ns, err));
    uint64_t key = runtime_addr << 1 | is_return;
    uint32_t index = (uint32_t)jit->sites.count;
    if (!res_map_get(&jit->site_ids, key, &index)) {
        RES_TRY(res_vec_extend(&jit->sites, index + 1, err));
        RES_TRY(res_map_put(&jit->site_ids, key, index, err));
    }
    site *place = *out = &jit->sites.items[index];
    if (place->version == jit->version && time_ns >= place->found_ns &&
        time_ns < place->found.match.until_ns)
        return RES_OK;
    found_code found;
    RES_TRY(find_code(jit, runtime_addr - is_return, time_ns, &found, err));
    if (code_of(&found) != code_of(&place->found)) {
        RES_TRY(close_slice(jit, place, err));
        *place = (site){0};
    }
    place->is_compiled &= found.files != NULL;
    place->found = found;
    place->found_ns = time_ns;
    place->version = jit->version;
    return RES_OK;
}

/* Only a module whose names may yet come from a map tells where it lay. */
static res_status describe_location(const res_jit *jit, const res_mapping *mapping,
                                    uint64_t runtime_addr, bool is_return, bool is_unknown,
                                    res_location *location, res_error *err)
{
    char anchor[RES_JIT_ANCHOR_CAPACITY] = "";
    if (is_unknown && !jit->files.dump.stream)
        res_jit_anchor_format(jit->files.inner_pid, mapping->base, anchor);
    res_module module = {RES_SIZE(res_module), RES_MODULE_JIT, "[JIT]", "", anchor};
    *location =
        (res_location){runtime_addr - mapping->base, .flags = is_return ? RES_LOCATION_RETURN : 0};
    return res_writer_add_module(jit->files.opts->writer, &module, &location->module, err);
}

static uint64_t slice_end_ns(const res_jit_code *code, uint64_t time_ns)
{
    if (!code)
        return UINT64_MAX;
    uint64_t slice_ns =
        time_ns > code->latest_ns ? (time_ns - code->latest_ns) / SLICES_PER_AGE : 0;
    return time_ns + (slice_ns > SHORTEST_SLICE_NS ? slice_ns : SHORTEST_SLICE_NS);
}

res_status res_jit_locate(res_jit *jit, const res_mapping *mapping, uint64_t runtime_addr,
                          bool is_return, uint32_t *id, res_error *err)
{
    res_jit_run *run = jit->run;
    res_writer *writer = jit->files.opts->writer;
    uint64_t time_ns = time_in_hand(jit);
    bool is_innermost = run->last_seen_serial != run->serial;
    run->last_seen_serial = run->serial;
    site *place;
    RES_TRY(find_site(jit, mapping, runtime_addr, is_return, time_ns, &place, err));
    res_jit_code *code = code_of(&place->found);
    res_location location;

    if (is_unsettled(&place->found, time_ns)) {
        waiting_location *waiting = &place->waiting;
        if (time_ns >= waiting->ends_ns || !waiting->location) {
            RES_TRY(close_slice(jit, place, err));
            *waiting = (waiting_location){runtime_addr - is_return, .first_ns = time_ns,
                                          .ends_ns = slice_end_ns(code, time_ns)};
            RES_TRY(
                describe_location(jit, mapping, runtime_addr, is_return, !code, &location, err));
            RES_TRY(res_writer_add_pending_location(writer, &location, &waiting->location, err));
        }
        if (waiting->last_ns < time_ns)
            waiting->last_ns = time_ns;
        waiting->sample_count += is_innermost;
        *id = waiting->location;
        return RES_OK;
    }

    if (!place->location) {
        res_frame frame;
        RES_TRY(describe_location(jit, mapping, runtime_addr, is_return, false, &location, err));
        RES_TRY(make_frame(jit, &place->found, runtime_addr - is_return, &frame, err));
        RES_TRY(res_writer_add_location(writer, &location, &frame, 1, &place->location, err));
    }
    if (place->found.match.is_doubtful && run->last_doubted_serial != run->serial) {
        run->last_doubted_serial = run->serial;
        ++*doubt_counter(run, &place->found);
    }
    code->sampled_ns = time_ns;
    *id = place->location;
    return RES_OK;
}

/* CPython lays out its trampolines in a row, and all are alike. So one whose record is still in
 * the process's buffer is left as the last known one is, if it is in the middle of its call. */
static const res_jit_code *likely_trampoline(const res_jit *jit, const res_mapping *mapping,
                                             uint64_t runtime_addr)
{
    enum { ARENA_BYTES = 1 << 16 };
    const res_jit_table *table = &jit->files.dump.table;
    const res_jit_code *last =
        table->codes.count ? &table->codes.items[table->codes.count - 1] : NULL;
    bool is_in_row =
        last && last->function->is_python &&
        (runtime_addr - last->start < ARENA_BYTES || mapping->end - mapping->start == ARENA_BYTES);
    return is_in_row ? last : NULL;
}

res_status res_jit_find_rule(res_jit *jit, const res_machine *machine, const res_mapping *mapping,
                             uint64_t runtime_addr, bool is_return, const res_cfi_rule **rule,
                             res_error *err)
{
    site *place;
    RES_TRY(find_site(jit, mapping, runtime_addr, is_return, time_in_hand(jit), &place, err));
    if (!place->is_compiled) {
        place->is_compiled = true;
        const found_code *found = &place->found;
        const res_jit_code *code = code_of(found);
        uint64_t offset = code ? runtime_addr - code->start : 0;
        if (!code && is_return && (code = likely_trampoline(jit, mapping, runtime_addr)))
            offset = code->size - 2; /* just before the last instruction */
        if (code && !jit->cfi)
            RES_TRY(res_cfi_open(NULL, machine, &jit->cfi, err));
        if (code)
            RES_TRY(res_jit_cfi_compile(jit->cfi, machine,
                                        found->is_in_dump ? &found->files->dump : NULL, code,
                                        offset, is_return, &place->rule, err));
    }
    *rule = place->rule;
    return RES_OK;
}

res_status res_jit_find_builtin_rule(res_jit *jit, const res_mapping *mapping, uint64_t top_word,
                                     const res_unwinder *unwinder, const res_cfi_rule **rule,
                                     res_error *err)
{
    /* Below the frame record, a function keeps a pointer, and a builtin a small number. The top of
     * a builtin's own frame may be left over from an earlier call. */
    enum { WORD = 8, LARGEST_FRAME_KIND = 0xff };
    const res_machine *machine = unwinder->machine;
    uint64_t fp;
    uint64_t kind;
    if (machine->elf_machine != EM_X86_64 ||
        !res_registers_get(&unwinder->registers, machine->fp, &fp) ||
        !res_unwind_read(unwinder, fp - WORD, WORD, &kind) || kind <= LARGEST_FRAME_KIND)
        return RES_OK;
    site *place;
    RES_TRY(find_site(jit, mapping, top_word, true, time_in_hand(jit), &place, err));
    const res_jit_code *code = code_of(&place->found);
    if (code ? !code->function->line : !jit->files.dump.is_from_v8)
        return RES_OK;
    if (!jit->cfi)
        RES_TRY(res_cfi_open(NULL, machine, &jit->cfi, err));
    return res_cfi_compile_pushes(jit->cfi, 0, false, rule, err);
}

/* ---- The end of a run ---- */

static void add_faults(const res_jit *jit)
{
    res_jit_run *run = jit->run;
    char text[RES_JIT_NOTE_CAPACITY];
    for (int is_dump = 0; is_dump <= 1; is_dump++) {
        bool is_faulty = is_dump ? res_jit_files_describe_dump(&jit->files, text, sizeof text)
                                 : res_jit_files_describe_map(&jit->files, text, sizeof text);
        if (is_faulty && run->fault_count++ < RES_JIT_MOST_FAULTS)
            memcpy(run->faults[run->fault_count - 1], text, sizeof text);
    }
}

res_status res_jit_finish(res_jit *jit, res_error *err)
{
    if (!jit->sites.count)
        return RES_OK;
    for (res_jit *owner = jit; owner; owner = owner->parent)
        RES_TRY(res_jit_files_read_rest(&owner->files, err));
    RES_TRY(settle_all(jit, true, err));
    add_faults(jit);
    forget_sites(jit);
    return RES_OK;
}

res_status res_jit_prune(res_jit *jit, res_error *err)
{
    /* A child may still run what its parent has replaced. */
    uint64_t time_ns = jit->owners == 1 ? jit->run->time_ns : 0;
    RES_TRY(res_jit_table_prune(&jit->files.map.table, time_ns, err));
    return res_jit_table_prune(&jit->files.dump.table, time_ns, err);
}

bool res_jit_run_take_note(res_jit_run *run, char text[RES_JIT_NOTE_CAPACITY])
{
    const struct {
        uint64_t *count;
        const char *cause;
    } doubts[] = {
        {&run->doubtful_by_map, "several functions had the address, and a perf map has no times; "
                                "a jitdump has them"},
        {&run->doubtful_by_clock, "several functions had the address, and the jitdump's clock is "
                                  "not the samples'; record with perf record -k mono"},
        {&run->doubtful_by_buffer, "the code changed at about that time"},
    };
    for (size_t i = 0; i < RES_JIT_MOST_FAULTS; i++) {
        if (!*run->faults[i])
            continue;
        memcpy(text, run->faults[i], RES_JIT_NOTE_CAPACITY);
        *run->faults[i] = '\0';
        return true;
    }
    size_t more =
        run->fault_count > RES_JIT_MOST_FAULTS ? run->fault_count - RES_JIT_MOST_FAULTS : 0;
    run->fault_count = 0;
    if (more) {
        snprintf(text, RES_JIT_NOTE_CAPACITY, "and %zu more such file%s of JIT names", more,
                 res_plural(more));
        return true;
    }
    for (size_t i = 0; i < RES_COUNT_OF(doubts); i++) {
        uint64_t count = *doubts[i].count;
        if (!count)
            continue;
        snprintf(text, RES_JIT_NOTE_CAPACITY,
                 "%" PRIu64 " sample%s in JIT code may have the wrong name: %s", count,
                 res_plural(count), doubts[i].cause);
        *doubts[i].count = 0;
        return true;
    }
    uint64_t late = run->named_late;
    run->named_late = 0;
    snprintf(text, RES_JIT_NOTE_CAPACITY,
             "%" PRIu64 " sample%s got names from a perf map that was written later; code that was "
             "gone by then has its successor's name",
             late, res_plural(late));
    return late != 0;
}
