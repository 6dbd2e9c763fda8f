/* Totals come from one depth-first walk over the run's stacks, which keeps a running sum of their
 * values. A key gets what that sum gains while the key is on the path. So recursion counts once, at
 * a cost that does not grow with depth. */
#include "aggregate/key_sums.h"

#define LAST_SIBLING UINT32_MAX

enum { BATCH_VISITS = 32 };

typedef struct res_reached_stack {
    uint32_t only_key; /* see find_only_key */
    uint32_t own_sum;
    uint32_t child;   /* the first */
    uint32_t sibling; /* 0 unless the stack was reached */
} res_reached_stack;

typedef struct visit {
    uint32_t stack;
    uint32_t depth; /* 0 for an outermost frame */
    uint32_t only_key;
    uint32_t own_sum;
} visit;

typedef struct entered_key {
    uint32_t key;
    uint32_t stack; /* that put it on the path */
} entered_key;

typedef struct walk {
    res_key_sums *s;
    res_ids next_stacks; /* by depth */
    visit batch[BATCH_VISITS];
    size_t batch_count;
    int64_t running_sum;
    RES_VEC(size_t) outer_key_counts; /* by depth */
    RES_VEC(entered_key) keys;        /* on the path, outermost first */
} walk;

void res_key_sums_deinit(res_key_sums *s)
{
    res_vec_deinit(&s->sums);
    res_vec_deinit(&s->marks);
    res_vec_deinit(&s->reached);
    free(s->stacks);
    free(s->shortcuts);
    res_vec_deinit(&s->own_sums);
}

static void walk_deinit(walk *w)
{
    res_vec_deinit(&w->next_stacks);
    res_vec_deinit(&w->outer_key_counts);
    res_vec_deinit(&w->keys);
}

static res_status cover_keys(res_key_sums *s, res_error *err)
{
    RES_TRY(res_vec_extend(&s->sums, s->keys->rows.count, err));
    return res_vec_extend(&s->marks, s->keys->rows.count, err);
}

static inline res_status reach_key(res_key_sums *s, uint32_t key, res_error *err)
{
    if (s->marks.items[key].is_reached)
        return RES_OK;
    s->marks.items[key].is_reached = true;
    return res_vec_push(&s->reached, key, err);
}

static res_status add_self(res_key_sums *s, uint32_t key, res_own_sum own, res_error *err)
{
    s->sums.items[key].self += own.value;
    s->sums.items[key].samples += own.samples;
    return reach_key(s, key, err);
}

/* Most stacks add one frame and one key. RES_NOT_FOUND for the others. Sums meet their stacks in
 * order, so the key costs far less here than in the walk. */
static uint32_t find_only_key(const res_keys *keys, uint32_t stack)
{
    res_range chain = res_stack_chain(keys->catalog, stack);
    return chain.count == 1 && !keys->opts.calls ? keys->frame_keys.items[chain.first]
                                                 : RES_NOT_FOUND;
}

/* A caller whose keys are all on the path already adds nothing. A walk notes, plus one, the nearest
 * caller that did add a key, so later runs pass over the frames of a recursion. */
static uint32_t find_parent(const res_key_sums *s, uint32_t stack)
{
    return s->shortcuts && s->shortcuts[stack]
               ? s->shortcuts[stack] - 1
               : s->keys->catalog->result->tables.stacks.items[stack].parent;
}

static res_status reach_stack(res_key_sums *s, const res_sum *sum, res_error *err)
{
    const res_tables *tables = &s->keys->catalog->result->tables;
    if (!s->stacks)
        RES_TRY(res_allocate(&s->stacks, tables->stacks.count, err));
    if (!s->shortcuts && s->has_several_runs)
        RES_TRY(res_allocate(&s->shortcuts, tables->stacks.count, err));
    uint32_t *index = &s->stacks[sum->stack].own_sum;
    if (!*index) {
        *index = s->own_sums.count ? (uint32_t)s->own_sums.count : 1;
        RES_TRY(res_vec_extend(&s->own_sums, (size_t)*index + 1, err));
    }
    s->own_sums.items[*index].value += sum->value;
    s->own_sums.items[*index].samples += sum->count;
    for (uint32_t id = sum->stack; id && !s->stacks[id].sibling;) {
        uint32_t parent = find_parent(s, id);
        s->stacks[id].sibling = s->stacks[parent].child ? s->stacks[parent].child : LAST_SIBLING;
        s->stacks[parent].child = id;
        s->stacks[id].only_key = find_only_key(s->keys, id);
        id = parent;
    }
    return RES_OK;
}

res_status res_key_sums_add(res_key_sums *s, const res_run *run, const res_sum *sum, res_error *err)
{
    if (res_keys_follow_stacks(s->keys) && sum->stack)
        return reach_stack(s, sum, err);
    uint32_t key;
    RES_TRY(res_keys_of_sum(s->keys, run, sum, &key, err));
    if (key == RES_NOT_FOUND)
        return RES_OK;
    RES_TRY(cover_keys(s, err));
    s->sums.items[key].total += sum->value;
    return add_self(s, key, (res_own_sum){sum->value, sum->count}, err);
}

/* ---- The walk ---- */

/* In a large profile, each of these would be a wait for memory. A sibling's callees usually follow
 * it, and reach into the next cache lines. */
static void prefetch_links(const res_key_sums *s, res_reached_stack links)
{
    enum { STACKS_PER_LINE = 64 / sizeof links, LINES = 3 };
    size_t count = s->keys->catalog->result->tables.stacks.count;
    for (size_t i = 0, id = links.sibling; i < LINES && id < count; i++, id += STACKS_PER_LINE)
        __builtin_prefetch(&s->stacks[id]);
    __builtin_prefetch(&s->own_sums.items[links.own_sum]);
    if (links.only_key != RES_NOT_FOUND) {
        __builtin_prefetch(&s->marks.items[links.only_key]);
        __builtin_prefetch(&s->sums.items[links.only_key]);
    }
}

/* Lists the next stacks down to a leaf, and clears their links for the next run. */
static res_status fill_batch(walk *w, res_error *err)
{
    res_reached_stack *stacks = w->s->stacks;
    for (w->batch_count = 0; w->next_stacks.count && w->batch_count < BATCH_VISITS;) {
        uint32_t depth = (uint32_t)w->next_stacks.count - 1;
        uint32_t id = w->next_stacks.items[depth];
        if (id == LAST_SIBLING) {
            w->next_stacks.count--;
            continue;
        }
        res_reached_stack links = stacks[id];
        stacks[id] = (res_reached_stack){0};
        w->next_stacks.items[depth] = links.sibling;
        w->batch[w->batch_count++] = (visit){id, depth, links.only_key, links.own_sum};
        prefetch_links(w->s, links);
        if (!links.child)
            break;
        RES_TRY(res_vec_push(&w->next_stacks, links.child, err));
    }
    return RES_OK;
}

static inline void leave_levels(walk *w, uint32_t depth)
{
    if (w->outer_key_counts.count <= depth)
        return;
    while (w->keys.count > w->outer_key_counts.items[depth]) {
        uint32_t key = w->keys.items[--w->keys.count].key;
        w->s->marks.items[key].is_on_path = false;
        w->s->sums.items[key].total += w->running_sum;
    }
    w->outer_key_counts.count = depth;
}

static inline res_status enter_key(walk *w, uint32_t stack, uint32_t key, res_error *err)
{
    res_key_sums *s = w->s;
    if (key == RES_NOT_FOUND || s->marks.items[key].is_on_path)
        return RES_OK;
    RES_TRY(reach_key(s, key, err));
    s->marks.items[key].is_on_path = true;
    s->sums.items[key].total -= w->running_sum;
    return res_vec_push(&w->keys, ((entered_key){key, stack}), err);
}

static res_status enter_frames(walk *w, uint32_t stack, res_error *err)
{
    const res_keys *keys = w->s->keys;
    res_range chain = res_stack_chain(keys->catalog, stack);
    uint32_t caller = res_stack_caller(keys->catalog, stack);
    for (uint32_t frame = chain.first + chain.count; frame-- > chain.first; caller = frame)
        RES_TRY(enter_key(w, stack, res_keys_of_call(keys, caller, frame), err));
    return RES_OK;
}

static res_status enter(walk *w, const visit *v, res_error *err)
{
    bool has_one_key = v->only_key != RES_NOT_FOUND;
    leave_levels(w, v->depth);
    if (w->s->shortcuts)
        w->s->shortcuts[v->stack] =
            (w->keys.count ? w->keys.items[w->keys.count - 1].stack : 0) + 1;
    RES_TRY(res_vec_push(&w->outer_key_counts, w->keys.count, err));
    RES_TRY(has_one_key ? enter_key(w, v->stack, v->only_key, err)
                        : enter_frames(w, v->stack, err));
    if (!v->own_sum)
        return RES_OK;
    res_own_sum own = w->s->own_sums.items[v->own_sum];
    uint32_t key = has_one_key ? v->only_key : res_keys_of_stack(w->s->keys, v->stack);
    w->running_sum += own.value;
    return key == RES_NOT_FOUND ? RES_OK : add_self(w->s, key, own, err);
}

res_status res_key_sums_finish(res_key_sums *s, res_error *err)
{
    if (!s->own_sums.count)
        return RES_OK;
    RES_SCOPED(walk_deinit) walk w = {s};
    RES_TRY(cover_keys(s, err));
    RES_TRY(res_vec_push(&w.next_stacks, s->stacks[0].child, err));
    s->stacks[0].child = 0;
    for (uint64_t step = 0; w.next_stacks.count; step++) {
        RES_TRY(res_cancel_check_at(&s->keys->catalog->cancel, step, err));
        RES_TRY(fill_batch(&w, err));
        for (size_t i = 0; i < w.batch_count; i++)
            RES_TRY(enter(&w, &w.batch[i], err));
    }
    leave_levels(&w, 0);
    s->own_sums.count = 0;
    return RES_OK;
}

bool res_key_sums_take(res_key_sums *s, uint32_t *key, res_cell *cell)
{
    if (!s->reached.count)
        return false;
    *key = s->reached.items[--s->reached.count];
    res_key_sum *sum = &s->sums.items[*key];
    *cell = (res_cell){sum->self, sum->total, sum->samples};
    *sum = (res_key_sum){0};
    s->marks.items[*key].is_reached = false;
    return true;
}
