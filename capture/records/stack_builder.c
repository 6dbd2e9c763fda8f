#include "capture/records/stack_builder.h"

#include "capture/records/frame_pointer.h"
#include "capture/unwind/unwinder.h"

/* More than a stack copy of 64 KB can hold, so only a loop through signal frames gets there. */
enum { MAX_UNWOUND_FRAMES = 1 << 14 };

typedef struct res_stack_level {
    uint32_t location;
    uint32_t stack;
} level;

/* A run of a call chain's addresses in one address space. */
typedef struct chain_part {
    const uint64_t *addrs;
    size_t count;
} chain_part;

/* One sample's walk. */
typedef struct walk {
    res_stack_builder *builder;
    const res_record *record; /* NULL for a blocked thread */
    const res_address_space *address_space;
    const res_mapping *mapping; /* of the last address; callers are often in the same module */
    const uint64_t *leaf;       /* if set, it stands in for the next address */
    res_error *err;
} walk;

void res_stack_builder_deinit(res_stack_builder *builder)
{
    res_vec_deinit(&builder->locations);
    for (size_t i = 0; i < RES_REMEMBERED_STACKS; i++)
        res_vec_deinit(&builder->recent[i]);
}

static void enter_space(walk *w, const res_address_space *address_space)
{
    w->address_space = address_space;
    w->mapping = NULL;
}

/* Whether there is code at the address. */
static inline bool move_to(walk *w, uint64_t runtime_addr)
{
    if (!w->mapping || runtime_addr < w->mapping->start || runtime_addr >= w->mapping->end)
        w->mapping = res_address_space_find(w->address_space, runtime_addr);
    return w->mapping && w->mapping->code;
}

static res_status add_frame(walk *w, uint64_t runtime_addr, bool is_return)
{
    if (w->leaf)
        runtime_addr = *RES_TAKE(w->leaf);
    res_ids *locations = &w->builder->locations;
    if (move_to(w, runtime_addr - is_return) && locations->count == 0) {
        w->mapping->code->sample_count++;
        w->builder->last_leaf = *w->mapping;
    }
    uint32_t location;
    RES_TRY(res_module_cache_locate(w->builder->module_cache, w->mapping, runtime_addr, is_return,
                                    &location, w->err));
    return res_vec_push(locations, location, w->err);
}

/* ---- Call chains ---- */

static uint64_t context_of(unsigned mode)
{
    switch (mode) {
    case PERF_RECORD_MISC_KERNEL:
        return PERF_CONTEXT_KERNEL;
    case PERF_RECORD_MISC_USER:
        return PERF_CONTEXT_USER;
    default:
        return PERF_CONTEXT_GUEST; /* or a hypervisor: we have the maps of neither */
    }
}

/* The addresses that follow a marker. A chain that begins without one is in the sample's mode. */
static chain_part find_part(const res_record *record, uint64_t wanted)
{
    const uint64_t *chain = res_record_chain(record);
    uint64_t context = context_of(res_record_mode(record));
    chain_part part = {chain};
    for (size_t i = 0; i < record->sample.chain_count; i++) {
        if (chain[i] >= PERF_CONTEXT_MAX) {
            if (part.count)
                break;
            context = chain[i];
        } else if (context == wanted && part.count++ == 0) {
            part.addrs = &chain[i];
        }
    }
    return part;
}

/* A part's first address was interrupted, and is no return address. */
static res_status add_part(walk *w, chain_part part, bool lists_call_sites)
{
    for (size_t i = 0; i < part.count; i++)
        RES_TRY(add_frame(w, part.addrs[i], i > 0 && !lists_call_sites));
    return w->leaf ? add_frame(w, 0, false) : RES_OK;
}

/* The kernel does not say why it stopped, so only a chain that is plainly broken counts. */
static bool is_chain_cut(walk *w, const struct perf_event_attr *attr, chain_part kernel,
                         chain_part user)
{
    enum { LONGEST_DEFERRED_CHAIN = 510 };
    const res_sample_record *sample = &w->record->sample;
    size_t limit = attr->sample_max_stack ? attr->sample_max_stack : PERF_MAX_STACK_DEPTH;
    bool is_full = sample->is_deferred
                       ? kernel.count == limit || user.count == LONGEST_DEFERRED_CHAIN
                       : kernel.count + user.count == limit;
    if (sample->unknown_marker || (is_full && !sample->lists_call_sites))
        return true;
    /* The entry's frame record is the only one that holds no return address. */
    if (user.count > 2 && user.addrs[user.count - 1] == 0)
        user.count--;
    return user.count == 1 || (user.count && !move_to(w, user.addrs[user.count - 1] - 1));
}

/* A function that has made no frame record on AArch64 leaves its caller out of the chain. Its call
 * frame information tells whether that is so, and the link register then has the caller. */
static res_status find_leaf_caller(walk *w, res_unwinder *unwinder, uint64_t leaf_addr,
                                   uint64_t *return_addr)
{
    const res_cfi_rule *rule;
    if (!move_to(w, leaf_addr))
        return RES_OK;
    RES_TRY(res_module_cache_find_rule(w->builder->module_cache, unwinder->machine, w->mapping,
                                       leaf_addr, false, &rule, w->err));
    *return_addr = res_unwind_leaf_caller(unwinder, rule);
    return RES_OK;
}

static res_status add_user_part(walk *w, res_unwinder *unwinder, chain_part user)
{
    bool lists_call_sites = w->record->sample.lists_call_sites;
    uint64_t caller = 0;
    if (user.count && !lists_call_sites && unwinder->registers.known &&
        unwinder->machine->elf_machine == EM_AARCH64)
        RES_TRY(find_leaf_caller(w, unwinder, user.addrs[0], &caller));
    if (!caller || !move_to(w, caller - 1))
        return add_part(w, user, lists_call_sites);
    RES_TRY(add_frame(w, user.addrs[0], false));
    RES_TRY(add_frame(w, caller, true));
    for (size_t i = 1; i < user.count; i++)
        RES_TRY(add_frame(w, user.addrs[i], true));
    return RES_OK;
}

/* ---- Stack copies ---- */

static bool start_unwinder(const walk *w, const struct perf_event_attr *attr,
                           res_unwinder *unwinder)
{
    const res_record *record = w->record;
    uint8_t abi = record->sample.register_abi;
    unwinder->machine = w->builder->machines[abi == PERF_SAMPLE_REGS_ABI_32];
    unwinder->registers.known = 0;
    if (abi == PERF_SAMPLE_REGS_ABI_NONE || !unwinder->machine)
        return false;
    res_registers_from_perf(&unwinder->registers, unwinder->machine, attr->sample_regs_user,
                            res_record_registers(record));
    unwinder->stack = record->bytes;
    unwinder->stack_size = record->byte_count;
    return res_unwind_start(unwinder, w->address_space->highest_addr);
}

static res_status find_builtin_rule(const walk *w, const res_unwinder *unwinder,
                                    const res_cfi_rule **rule)
{
    uint64_t top_word;
    if (!res_unwind_read(unwinder, unwinder->stack_addr, sizeof top_word, &top_word))
        return RES_OK;
    const res_mapping *caller = res_address_space_find(w->address_space, top_word - 1);
    return caller && caller->code && caller->code->jit
               ? res_jit_find_builtin_rule(caller->code->jit, caller, top_word, unwinder, rule,
                                           w->err)
               : RES_OK;
}

static res_status unwind(walk *w, res_unwinder *unwinder, bool *is_cut)
{
    res_unwind_stop stop = RES_UNWIND_GOES_ON;
    bool is_guessed = false;
    for (size_t depth = 0; stop == RES_UNWIND_GOES_ON && depth < MAX_UNWOUND_FRAMES; depth++) {
        /* Past the first frame, an address outside code is only what the stack happened to hold. */
        if (!move_to(w, unwinder->pc - unwinder->is_return) && depth > 0) {
            stop = RES_UNWIND_UNMAPPED;
            break;
        }
        const res_cfi_rule *rule;
        RES_TRY(res_module_cache_find_rule(w->builder->module_cache, unwinder->machine, w->mapping,
                                           unwinder->pc, unwinder->is_return, &rule, w->err));
        /* Without its binary, code that keeps no frame pointer would drop callers unnoticed. */
        const res_cached_module *code = w->mapping ? w->mapping->code : NULL;
        is_guessed |= !code || (code->kind == RES_CODE_FILE && !code->binary);
        if (!rule && depth == 0 && code && code->binary)
            RES_TRY(find_builtin_rule(w, unwinder, &rule));
        /* A handler returns to the trampoline's first instruction, with no call before it. */
        bool is_trampoline = rule && rule->kind == RES_CFI_SIGNAL;
        RES_TRY(add_frame(w, unwinder->pc, unwinder->is_return && !is_trampoline));
        if (!w->record)
            RES_TRY(res_frame_pointer_recover(w->builder->module_cache, w->address_space, rule,
                                              unwinder, w->err));
        stop = res_unwind_step(unwinder, rule);
    }
    *is_cut = stop != RES_UNWIND_AT_ENTRY || is_guessed;
    return RES_OK;
}

/* A sample with neither user registers nor a user chain is of a kernel thread, or of a task that
 * has given up its memory on the way out. Its kernel frames are all that there is. */
static res_status add_user_frames(walk *w, const struct perf_event_attr *attr, res_process *process,
                                  chain_part kernel, bool *is_cut)
{
    chain_part user = find_part(w->record, PERF_CONTEXT_USER);
    res_unwinder unwinder;
    bool has_registers = start_unwinder(w, attr, &unwinder);
    bool wants_copy = attr->sample_type & PERF_SAMPLE_STACK_USER;
    bool uses_copy = has_registers && wants_copy && (unwinder.stack_size || !user.count);

    /* Until exec returns, the registers point into a program that is gone. */
    if (process->is_in_exec && (uses_copy || user.count)) {
        if (!w->leaf && !move_to(w, uses_copy ? unwinder.pc : user.addrs[0]))
            return RES_OK;
        process->is_in_exec = false;
    }
    if (uses_copy)
        return unwind(w, &unwinder, is_cut);
    bool is_copy_unread = wants_copy && !user.count && w->record->sample.register_abi;
    *is_cut = is_copy_unread || is_chain_cut(w, attr, kernel, user);
    return add_user_part(w, &unwinder, user);
}

/* ---- Interning ---- */

/* A thread's next stack mostly begins like its last, which spares looking those frames up. */
static res_status intern(res_stack_builder *builder, int32_t tid, uint32_t *stack, res_error *err)
{
    __auto_type recent = &builder->recent[(uint32_t)tid % RES_REMEMBERED_STACKS];
    size_t count = builder->locations.count;
    const uint32_t *root = builder->locations.items + count - 1;
    size_t shared = 0;
    while (shared < count && shared < recent->count &&
           recent->items[shared].location == *(root - shared))
        shared++;
    recent->count = shared;
    RES_TRY(res_vec_reserve(recent, count - shared, err));
    uint32_t id = shared ? recent->items[shared - 1].stack : 0;
    for (size_t i = shared; i < count; i++) {
        RES_TRY(res_writer_add_stack(builder->opts->writer, id, *(root - i), &id, err));
        recent->items[recent->count++] = (level){*(root - i), id};
    }
    *stack = id;
    return RES_OK;
}

/* Each step of a walk needs the one before, so it would wait for memory frame by frame. A copy is
 * read once, and should not push the tables out of the cache. */
void res_stack_prefetch(const res_stack_builder *builder, const res_record *record)
{
    enum { LINE_BYTES = 64, USUAL_DEPTH_BYTES = 4096, FOR_READING = 0, USED_ONCE = 0 };
    for (size_t at = 0; at < record->byte_count && at < USUAL_DEPTH_BYTES; at += LINE_BYTES)
        __builtin_prefetch((const char *)record->bytes + at, FOR_READING, USED_ONCE);
    const res_mapping *likely = &builder->last_leaf;
    if (likely->code)
        res_map_prefetch(&likely->code->locations,
                         res_location_key(record->sample.ip - likely->base, false));
}

/* A precise event's address is more exact than the start of its chain, so it is the leaf. */
res_status res_stack_build(res_stack_builder *builder, const res_record *record,
                           const struct perf_event_attr *attr, res_process *process,
                           uint32_t *stack, bool *is_cut, res_error *err)
{
    static const res_address_space NOWHERE = {0};
    walk w = {builder, record, .err = err};
    if (attr->sample_type & PERF_SAMPLE_IP)
        w.leaf = &record->sample.ip;
    builder->locations.count = 0;
    *is_cut = false;
    uint64_t context = context_of(res_record_mode(record));
    chain_part kernel = find_part(record, PERF_CONTEXT_KERNEL);
    if (context != PERF_CONTEXT_USER) {
        bool is_kernel = context == PERF_CONTEXT_KERNEL;
        enter_space(&w, is_kernel ? builder->kernel_space : &NOWHERE);
        RES_TRY(add_part(&w, is_kernel ? kernel : (chain_part){0}, false));
    }
    enter_space(&w, &process->address_space);
    RES_TRY(add_user_frames(&w, attr, process, kernel, is_cut));
    if (builder->locations.count == 0) {
        enter_space(&w, &NOWHERE);
        RES_TRY(add_frame(&w, 0, false));
    }
    return intern(builder, record->tid, stack, err);
}

res_status res_stack_build_walked(res_stack_builder *builder, const res_walked_stack *walked,
                                  const res_process *process, uint32_t *stack,
                                  uint64_t *unmapped_count, res_error *err)
{
    walk w = {builder, .address_space = builder->kernel_space, .err = err};
    builder->locations.count = 0;
    for (size_t i = 0; i < walked->count; i++) {
        if (i == walked->kernel_count)
            enter_space(&w, &process->address_space);
        bool is_return = i == 0 ? walked->starts_with_return
                                : i != walked->kernel_count && !walked->lists_call_sites;
        RES_TRY(add_frame(&w, walked->addrs[i], is_return));
        if (!w.mapping || !w.mapping->code)
            ++*unmapped_count;
        else
            w.mapping->code->is_reported = true;
    }
    return intern(builder, walked->pid, stack, err);
}

res_status res_stack_build_blocked(res_stack_builder *builder, const res_blocked_thread *blocked,
                                   const res_process *process, res_sample_site *site,
                                   res_error *err)
{
    walk w = {builder, .address_space = &process->address_space, .err = err};
    res_unwinder unwinder = {builder->machines[blocked->is_32_bit], .stack = blocked->stack,
                             .stack_size = blocked->stack_size};
    builder->locations.count = 0;
    site->is_cut = true;
    if (unwinder.machine) {
        res_registers_set(&unwinder.registers, unwinder.machine->pc, blocked->pc);
        res_registers_set(&unwinder.registers, unwinder.machine->sp, blocked->sp);
    }
    if (unwinder.machine && res_unwind_start(&unwinder, w.address_space->highest_addr))
        RES_TRY(unwind(&w, &unwinder, &site->is_cut));
    else
        RES_TRY(add_frame(&w, blocked->pc, false));
    return intern(builder, blocked->tid, &site->stack, err);
}
