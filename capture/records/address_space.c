/* A treap ordered by start address, whose nodes are copied when a sharer changes them. */
#include "capture/records/address_space.h"

#include "support/hash.h"

typedef struct res_address_space_node {
    res_mapping mapping;
    struct res_address_space_node *lower;
    struct res_address_space_node *higher;
    union {
        size_t owners;
        struct res_address_space_node *next_unowned;
    };
} node;

static uint64_t priority(const node *item)
{
    return res_hash_pair(item->mapping.start, 0);
}

static node *share(node *tree)
{
    if (tree)
        tree->owners++;
    return tree;
}

static void drop_reference(node *tree, node **unowned)
{
    if (tree && --tree->owners == 0) {
        tree->next_unowned = *unowned;
        *unowned = tree;
    }
}

static void release(node **tree)
{
    node *unowned = NULL;
    drop_reference(RES_TAKE(*tree), &unowned);
    while (unowned) {
        node *item = unowned;
        unowned = item->next_unowned;
        drop_reference(item->lower, &unowned);
        drop_reference(item->higher, &unowned);
        free(item);
    }
}

static res_status create(const res_mapping *mapping, node **out, res_error *err)
{
    RES_TRY(res_allocate(out, 1, err));
    **out = (node){*mapping, .owners = 1};
    return RES_OK;
}

/* Gives *link a root that nobody else sees. */
static res_status own(node **link, res_error *err)
{
    node *shared = *link;
    if (shared->owners == 1)
        return RES_OK;
    node *copy;
    RES_TRY(create(&shared->mapping, &copy, err));
    copy->lower = share(shared->lower);
    copy->higher = share(shared->higher);
    shared->owners--;
    *link = copy;
    return RES_OK;
}

/* Moves the maps that start at `addr` or above from *tree to the empty *high. */
static res_status split(node **tree, uint64_t addr, node **high, res_error *err)
{
    RES_SCOPED(release) node *rest = RES_TAKE(*tree);
    while (rest) {
        RES_TRY(own(&rest, err));
        if (rest->mapping.start < addr) {
            *tree = rest;
            tree = &rest->higher;
            rest = RES_TAKE(*tree);
        } else {
            *high = rest;
            high = &rest->lower;
            rest = RES_TAKE(*high);
        }
    }
    return RES_OK;
}

/* Moves *high, whose maps all lie above those of *tree, into *tree. */
static res_status join(node **tree, node **high, res_error *err)
{
    RES_SCOPED(release) node *low = RES_TAKE(*tree);
    while (low && *high) {
        bool is_low_on_top = priority(low) > priority(*high);
        node **top = is_low_on_top ? &low : high;
        RES_TRY(own(top, err));
        *tree = *top;
        tree = is_low_on_top ? &(*top)->higher : &(*top)->lower;
        *top = RES_TAKE(*tree);
    }
    *tree = low ? RES_TAKE(low) : RES_TAKE(*high);
    return RES_OK;
}

static res_status append(node **tree, const res_mapping *mapping, res_error *err)
{
    if (mapping->start >= mapping->end)
        return RES_OK;
    RES_SCOPED(release) node *added = NULL;
    RES_TRY(create(mapping, &added, err));
    return join(tree, &added, err);
}

void res_address_space_deinit(res_address_space *space)
{
    release(&space->root);
    space->highest_addr = 0;
}

void res_address_space_assign(res_address_space *space, const res_address_space *source)
{
    res_address_space copy = {share(source->root), source->highest_addr};
    res_address_space_deinit(space);
    *space = copy;
}

const res_mapping *res_address_space_find(const res_address_space *space, uint64_t runtime_addr)
{
    const node *item = space->root;
    while (item && (runtime_addr < item->mapping.start || runtime_addr >= item->mapping.end))
        item = runtime_addr < item->mapping.start ? item->lower : item->higher;
    return item ? &item->mapping : NULL;
}

const res_mapping *res_address_space_next(const res_address_space *space, uint64_t runtime_addr)
{
    const res_mapping *found = NULL;
    for (const node *item = space->root; item;) {
        bool ends_above = item->mapping.end > runtime_addr;
        found = ends_above ? &item->mapping : found;
        item = ends_above ? item->lower : item->higher;
    }
    return found;
}

res_status res_address_space_map(res_address_space *space, const res_mapping *mapping,
                                 res_error *err)
{
    if (mapping->start >= mapping->end)
        return RES_OK;
    const res_mapping *first = res_address_space_find(space, mapping->start);
    const res_mapping *last = res_address_space_find(space, mapping->end - 1);
    res_mapping before = first ? *first : *mapping;
    res_mapping after = last ? *last : *mapping;
    before.end = mapping->start;
    after.start = mapping->end;

    RES_SCOPED(release) node *above = NULL;
    RES_SCOPED(release) node *replaced = NULL;
    RES_TRY(split(&space->root, mapping->end, &above, err));
    RES_TRY(split(&space->root, before.start, &replaced, err));
    RES_TRY(append(&space->root, &before, err));
    RES_TRY(append(&space->root, mapping, err));
    RES_TRY(append(&space->root, &after, err));
    if (space->highest_addr < mapping->end - 1)
        space->highest_addr = mapping->end - 1;
    return join(&space->root, &above, err);
}
