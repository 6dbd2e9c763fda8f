#include "importers/v8/tree.h"

#include "format_support/text/frames.h"

#include <ctype.h>
#include <inttypes.h>
#include <result/catalog.h>

/* V8 tells functions apart by all four. Lines and columns count from 1 here, and 0 is unknown. */
typedef struct call_frame {
    uint32_t name; /* in the tree's texts, where 0 is "" */
    uint32_t url;
    uint32_t line;
    uint32_t column;
} call_frame;

void res_v8_tree_deinit(res_v8_tree *tree)
{
    res_vec_deinit(&tree->nodes);
    res_vec_deinit(&tree->links);
    res_vec_deinit(&tree->lines);
    res_map_deinit(&tree->nodes_by_id);
    res_pool_deinit(&tree->texts);
    res_pool_deinit(&tree->functions);
    res_map_deinit(&tree->namesakes);
    res_vec_deinit(&tree->locations);
    res_vec_deinit(&tree->path);
}

/* ---- Reading ---- */

/* A node whose closing brace is still to come. */
typedef struct open_node {
    uint32_t node;
    uint32_t depth;
    uint32_t children_depth; /* 0 outside its children */
    call_frame frame;
} open_node;

typedef RES_VEC(open_node) open_nodes;

static res_status read_text(res_v8_tree *tree, res_json_reader *json, uint32_t *id, res_error *err)
{
    const char *text = res_json_string(json);
    RES_TRY(json->status);
    return res_pool_intern(&tree->texts, text, strlen(text), id, err);
}

/* 0 for a value that is no line, column or count, such as V8's -1. */
static uint32_t read_small(res_json_reader *json, int64_t offset)
{
    int64_t value = json->token.kind == RES_JSON_NULL ? -1 : res_json_integer(json);
    return value >= 0 && value < UINT32_MAX ? (uint32_t)(value + offset) : 0;
}

/* `offset` is 1 where the file counts from 0. */
static res_status read_frame_member(res_v8_tree *tree, res_json_reader *json, call_frame *frame,
                                    int64_t offset, res_error *err)
{
    if (res_json_key_is(json, "functionName"))
        return read_text(tree, json, &frame->name, err);
    if (res_json_key_is(json, "url"))
        return read_text(tree, json, &frame->url, err);
    if (res_json_key_is(json, "lineNumber"))
        frame->line = read_small(json, offset);
    else if (res_json_key_is(json, "columnNumber"))
        frame->column = read_small(json, offset);
    return json->status;
}

static res_status read_lines(res_v8_tree *tree, res_json_reader *json, res_v8_node *node,
                             res_error *err)
{
    node->next_line = (uint32_t)tree->lines.count;
    RES_JSON_EACH(json, RES_JSON_ARRAY) {
        res_v8_line line = {0};
        RES_JSON_EACH(json, RES_JSON_OBJECT) {
            if (res_json_key_is(json, "line"))
                line.line = read_small(json, 0);
            else if (res_json_key_is(json, "ticks"))
                line.ticks = read_small(json, 0);
        }
        if (tree->lines.count == RES_MAX_TABLE_ROWS)
            res_json_fail(json, RES_E_LIMIT, "past the limit of %u lines", RES_MAX_TABLE_ROWS);
        RES_TRY(json->status);
        if (line.ticks)
            RES_TRY(res_vec_push(&tree->lines, line, err));
    }
    node->end_line = (uint32_t)tree->lines.count;
    return json->status;
}

static res_status read_id(res_v8_tree *tree, res_json_reader *json, uint32_t node, res_error *err)
{
    uint32_t other;
    int64_t id = res_json_integer(json);
    if (res_map_get(&tree->nodes_by_id, (uint64_t)id, &other))
        res_json_fail(json, RES_E_CORRUPT, "two nodes have the id %" PRId64, id);
    RES_TRY(json->status);
    return res_map_put(&tree->nodes_by_id, (uint64_t)id, node, err);
}

static res_status read_link(res_v8_tree *tree, res_json_reader *json, uint32_t node,
                            bool names_parent, res_error *err)
{
    res_v8_link link = {res_json_integer(json), node, names_parent};
    RES_TRY(json->status);
    return res_vec_push(&tree->links, link, err);
}

static res_status read_member(res_v8_tree *tree, res_json_reader *json, open_node *open,
                              res_error *err)
{
    res_v8_node *node = &tree->nodes.items[open->node];
    if (json->token.kind == RES_JSON_NULL)
        return RES_OK;
    if (res_json_key_is(json, "id"))
        return read_id(tree, json, open->node, err);
    if (res_json_key_is(json, "parent"))
        return read_link(tree, json, open->node, true, err);
    if (res_json_key_is(json, "positionTicks"))
        return read_lines(tree, json, node, err);
    if (res_json_key_is(json, "callFrame")) {
        RES_JSON_EACH(json, RES_JSON_OBJECT)
            RES_TRY(read_frame_member(tree, json, &open->frame, 1, err));
    } else if (res_json_key_is(json, "children")) {
        open->children_depth = res_json_enter(json, RES_JSON_ARRAY);
    } else if (res_json_key_is(json, "hitCount") || res_json_key_is(json, "selfSize")) {
        node->self = res_json_scaled(json, 0);
        if (node->self < 0)
            res_json_fail(json, RES_E_CORRUPT, "\"%s\" is negative", res_json_last_key(json));
    } else {
        /* The old form has the frame's members in the node, and counts from 1. */
        return read_frame_member(tree, json, &open->frame, 0, err);
    }
    return json->status;
}

static res_status begin_node(res_v8_tree *tree, res_json_reader *json, open_nodes *open,
                             uint32_t parent, res_error *err)
{
    open_node fresh = {(uint32_t)tree->nodes.count, res_json_enter(json, RES_JSON_OBJECT)};
    if (tree->nodes.count == RES_MAX_TABLE_ROWS)
        res_json_fail(json, RES_E_LIMIT, "past the limit of %u nodes", RES_MAX_TABLE_ROWS);
    RES_TRY(json->status);
    RES_TRY(
        res_vec_push(&tree->nodes, ((res_v8_node){.parent = parent, .stack = RES_NOT_FOUND}), err));
    return res_vec_push(open, fresh, err);
}

static res_status end_node(res_v8_tree *tree, const open_node *open, res_error *err)
{
    uint32_t *function = &tree->nodes.items[open->node].function;
    RES_TRY(res_pool_intern(&tree->functions, &open->frame, sizeof open->frame, function, err));
    if (*function < tree->locations.count)
        return RES_OK;
    uint32_t count = 0;
    uint64_t key = res_pair_key(open->frame.name, open->frame.url);
    res_map_get(&tree->namesakes, key, &count);
    RES_TRY(res_map_put(&tree->namesakes, key, count + 1, err));
    return res_vec_push(&tree->locations, 0, err);
}

static res_status read_step(res_v8_tree *tree, res_json_reader *json, open_nodes *open,
                            res_error *err)
{
    open_node *last = &open->items[open->count - 1];
    if (last->children_depth && res_json_next(json, last->children_depth))
        return json->token.kind == RES_JSON_OBJECT ? begin_node(tree, json, open, last->node, err)
                                                   : read_link(tree, json, last->node, false, err);
    last->children_depth = 0;
    if (res_json_next(json, last->depth))
        return read_member(tree, json, last, err);
    RES_TRY(json->status);
    open->count--;
    return end_node(tree, last, err);
}

res_status res_v8_tree_read(res_v8_tree *tree, res_json_reader *json, res_error *err)
{
    RES_AUTO_VEC open_nodes open = {0};
    uint32_t empty;
    RES_TRY(res_pool_intern(&tree->texts, "", 0, &empty, err));
    RES_TRY(begin_node(tree, json, &open, RES_NOT_FOUND, err));
    while (open.count)
        RES_TRY(read_step(tree, json, &open, err));
    return RES_OK;
}

res_status res_v8_tree_link(res_v8_tree *tree, res_error *err)
{
    if (!tree->nodes.count)
        return res_fail(err, RES_E_FORMAT, "has no call tree in \"nodes\" or \"head\"");
    for (size_t i = 0; i < tree->links.count; i++) {
        res_v8_link link = tree->links.items[i];
        uint32_t named;
        if (!res_map_get(&tree->nodes_by_id, (uint64_t)link.id, &named))
            return res_fail(err, RES_E_CORRUPT,
                            "nodes[%u] refers to the id %" PRId64 ", which no node has", link.node,
                            link.id);
        uint32_t parent = link.names_parent ? named : link.node;
        uint32_t child = link.names_parent ? link.node : named;
        uint32_t *known = &tree->nodes.items[child].parent;
        if (*known != RES_NOT_FOUND && *known != parent)
            return res_fail(err, RES_E_CORRUPT, "nodes[%u] has two parents", child);
        *known = parent;
    }
    res_vec_deinit(&tree->links);
    return RES_OK;
}

size_t res_v8_tree_find_next(const res_v8_tree *tree, res_json_reader *json, uint32_t depth,
                             size_t wanted, uint32_t nodes[RES_V8_BATCH])
{
    int64_t ids[RES_V8_BATCH];
    size_t places[RES_V8_BATCH];
    size_t count = 0;
    for (; count < wanted && res_json_next(json, depth); count++) {
        ids[count] = res_json_integer(json);
        if (json->status != RES_OK)
            break;
        places[count] = json->token.place;
        res_map_prefetch(&tree->nodes_by_id, (uint64_t)ids[count]);
    }
    for (size_t i = 0; i < count; i++) {
        if (!res_map_get(&tree->nodes_by_id, (uint64_t)ids[i], &nodes[i])) {
            json->token.place = places[i];
            res_json_fail(json, RES_E_CORRUPT, "a sample has the id %" PRId64 ", which no node has",
                          ids[i]);
            return i;
        }
        res_prefetch(&tree->nodes.items[nodes[i]].stack);
    }
    return count;
}

/* ---- Stacks ---- */

static const call_frame *frame_of(const res_v8_tree *tree, const res_v8_node *node)
{
    return (const call_frame *)tree->functions.entries.items[node->function];
}

/* Turns a file: URL into its path, in place. */
static void decode_url(char *url)
{
    static const char scheme[] = "file://";
    if (!res_text_starts_with(url, scheme))
        return;
    char *to = url;
    for (const char *from = url + strlen(scheme); *from; from++) {
        unsigned long byte = 0;
        if (*from == '%' && isxdigit((unsigned char)from[1]) && isxdigit((unsigned char)from[2]))
            byte = strtoul((char[]){from[1], from[2], '\0'}, NULL, 16);
        *to++ = (char)(byte ? (char)byte : *from);
        from += byte ? 2 : 0;
    }
    *to = '\0';
}

/* Reports know a function by its name and module, so where those are not enough the name gets the
 * function's place. The others keep theirs when lines move. */
static char *name_function(const res_v8_tree *tree, const call_frame *frame)
{
    const char *name = frame->name ? tree->texts.entries.items[frame->name] : "(anonymous)";
    uint32_t count = 0;
    res_map_get(&tree->namesakes, res_pair_key(frame->name, frame->url), &count);
    if (!frame->line || (frame->name && count == 1))
        return strdup(name);
    char *placed;
    return asprintf(&placed, "%s:%u:%u", name, frame->line, frame->column) < 0 ? NULL : placed;
}

static res_status add_location(res_v8_tree *tree, const call_frame *frame, uint32_t line,
                               uint32_t *id, res_error *err)
{
    RES_AUTO_FREE char *name = name_function(tree, frame);
    RES_AUTO_FREE char *path = strdup(tree->texts.entries.items[frame->url]);
    if (!name || !path)
        return res_fail_memory(err);
    decode_url(path);
    res_function function = {RES_SIZE(res_function), .flags = *path ? RES_FUNCTION_LOCAL : 0,
                             .name = name, .file = path, .start_line = frame->line};
    res_location location = {.flags = RES_LOCATION_NO_ADDRESS};
    res_frame place = {.file = path, .line = line};
    RES_TRY(res_add_text_module(tree->writer, path, NULL, 0, &location.module, err));
    RES_TRY(res_writer_add_function(tree->writer, &function, &place.function, err));
    return res_writer_add_location(tree->writer, &location, &place, 1, id, err);
}

static uint32_t parent_stack(const res_v8_tree *tree, const res_v8_node *node)
{
    return node->parent == RES_NOT_FOUND ? 0 : tree->nodes.items[node->parent].stack;
}

static res_status add_stack(res_v8_tree *tree, res_v8_node *node, res_error *err)
{
    const call_frame *frame = frame_of(tree, node);
    if (node->parent == RES_NOT_FOUND &&
        res_text_equals(tree->texts.entries.items[frame->name], "(root)")) {
        node->stack = 0;
        return RES_OK;
    }
    uint32_t *location = &tree->locations.items[node->function];
    if (!*location)
        RES_TRY(add_location(tree, frame, 0, location, err));
    return res_writer_add_stack(tree->writer, parent_stack(tree, node), *location, &node->stack,
                                err);
}

res_status res_v8_tree_stack(res_v8_tree *tree, uint32_t node, uint32_t *stack, res_error *err)
{
    res_v8_node *nodes = tree->nodes.items;
    for (uint32_t at = node; at != RES_NOT_FOUND && nodes[at].stack == RES_NOT_FOUND;
         at = nodes[at].parent) {
        if (tree->path.count == tree->nodes.count)
            return res_fail(err, RES_E_CORRUPT, "nodes[%u] is its own ancestor", at);
        RES_TRY(res_vec_push(&tree->path, at, err));
    }
    while (tree->path.count)
        RES_TRY(add_stack(tree, &nodes[tree->path.items[--tree->path.count]], err));
    *stack = nodes[node].stack;
    return RES_OK;
}

res_status res_v8_tree_next_stack(res_v8_tree *tree, uint32_t node, uint32_t *stack, res_error *err)
{
    res_v8_node *leaf = &tree->nodes.items[node];
    RES_TRY(res_v8_tree_stack(tree, node, stack, err));
    if (leaf->next_line == leaf->end_line || !*stack)
        return RES_OK;
    res_v8_line *line = &tree->lines.items[leaf->next_line];
    if (!line->stack) {
        uint32_t location;
        RES_TRY(add_location(tree, frame_of(tree, leaf), line->line, &location, err));
        RES_TRY(res_writer_add_stack(tree->writer, parent_stack(tree, leaf), location, &line->stack,
                                     err));
    }
    *stack = line->stack;
    leaf->next_line += --line->ticks == 0;
    return RES_OK;
}

res_status res_v8_tree_add_selves(res_v8_tree *tree, uint32_t run, uint32_t event, bool is_count,
                                  res_error *err)
{
    for (uint32_t node = 0; node < tree->nodes.count; node++) {
        int64_t self = tree->nodes.items[node].self;
        res_sum sum = {self, is_count ? (uint64_t)self : 0};
        if (!self)
            continue;
        RES_TRY(res_v8_tree_stack(tree, node, &sum.stack, err));
        RES_TRY(res_writer_add_sum(tree->writer, run, event, &sum, err));
    }
    return RES_OK;
}
