#include "catalog/source_paths.h"

#include "support/text.h"

/* A collapsed run may hold several copies of a source tree, so only the nearest folder counts. */
enum { COLLAPSED_DEPTH = 2 };

typedef struct survey {
    const res_catalog *catalog;
    const res_source_path *paths;
    struct name_state {
        const char *first_path;
        bool has_several;
        size_t depth; /* the parts of a path that are needed; 0 if no run has two paths */
    } * names;
    uint32_t *stack_runs; /* the last run that reached each, plus one */
    uint32_t *path_runs;
    RES_VEC(res_source_path) reached;
} survey;

static void survey_deinit(survey *s)
{
    free(s->names);
    free(s->stack_runs);
    free(s->path_runs);
    res_vec_deinit(&s->reached);
}

/* Orders paths by their ends. *depth is the number of parts, from the end, that tell them apart. */
static int compare_ends(const char *a, const char *b, size_t *depth)
{
    size_t i = strlen(a);
    size_t j = strlen(b);
    for (*depth = 1; i && j && a[i - 1] == b[j - 1]; i--, j--)
        *depth += a[i - 1] == '/';
    /* "a/x.py" and "b/a/x.py" differ only in the part after those that they share. */
    *depth += (!i && j && b[j - 1] == '/') || (!j && i && a[i - 1] == '/');
    return i && j ? RES_COMPARE(a[i - 1], b[j - 1]) : RES_COMPARE(i, j);
}

static int by_name_then_end(const void *left, const void *right)
{
    const res_source_path *a = left;
    const res_source_path *b = right;
    size_t depth;
    return a->name != b->name ? RES_COMPARE(a->name, b->name)
                              : compare_ends(a->path, b->path, &depth);
}

static const char *last_parts(const char *path, size_t depth)
{
    const char *start = path + strlen(path);
    while (start > path && (start[-1] != '/' || --depth))
        start--;
    return start;
}

static res_status reach_stack(survey *s, uint32_t stack, uint32_t mark, res_error *err)
{
    const res_stack *stacks = s->catalog->result->tables.stacks.items;
    for (; stack && s->stack_runs[stack] != mark; stack = stacks[stack].parent) {
        s->stack_runs[stack] = mark;
        res_range chain = s->catalog->chains[stacks[stack].location];
        for (uint32_t i = 0; i < chain.count; i++) {
            uint32_t id = s->catalog->frames.items[chain.first + i].function;
            res_source_path path = s->paths[id];
            if (path.path && s->names[path.name].has_several && s->path_runs[id] != mark)
                RES_TRY(res_vec_push(&s->reached, path, err));
            s->path_runs[id] = mark;
        }
    }
    return RES_OK;
}

static res_status survey_run(survey *s, uint32_t index, res_error *err)
{
    const res_run *run = s->catalog->result->runs.items[index];
    s->reached.count = 0;
    for (size_t e = 0; e < run->events.count; e++) {
        const res_event_data *data = &run->events.items[e];
        for (size_t i = 0; i < data->sums.count; i++)
            RES_TRY(reach_stack(s, data->sums.items[i].stack, index + 1, err));
    }
    res_vec_sort(&s->reached, by_name_then_end);
    for (size_t i = 1; i < s->reached.count; i++) {
        const res_source_path *pair = &s->reached.items[i - 1];
        struct name_state *name = &s->names[pair->name];
        size_t depth;
        if (pair[0].name == pair[1].name && compare_ends(pair[0].path, pair[1].path, &depth) &&
            depth > name->depth && (run->members.count < 2 || depth <= COLLAPSED_DEPTH))
            name->depth = depth;
    }
    return RES_OK;
}

res_status res_source_paths_shorten(const res_catalog *catalog, res_source_path *paths,
                                    size_t count, size_t name_count, res_error *err)
{
    RES_SCOPED(survey_deinit) survey s = {catalog, paths};
    RES_TRY(res_allocate(&s.names, name_count, err));
    bool has_several = false;
    for (size_t i = 0; i < count; i++) {
        if (!paths[i].path)
            continue;
        struct name_state *name = &s.names[paths[i].name];
        name->first_path = name->first_path ? name->first_path : paths[i].path;
        name->has_several |= !res_text_equals(name->first_path, paths[i].path);
        has_several |= name->has_several;
    }
    if (has_several) {
        RES_TRY(res_allocate(&s.stack_runs, catalog->result->tables.stacks.count, err));
        RES_TRY(res_allocate(&s.path_runs, count, err));
        for (uint32_t run = 0; run < catalog->result->runs.count; run++)
            RES_TRY(survey_run(&s, run, err));
    }
    for (size_t i = 0; i < count; i++) {
        size_t depth = paths[i].path ? s.names[paths[i].name].depth : 0;
        paths[i].path = depth ? last_parts(paths[i].path, depth) : NULL;
    }
    return RES_OK;
}
