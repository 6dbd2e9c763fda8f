/* What the library itself asks of a tree's iterator. */
#ifndef AGGREGATE_TREE_ITERATOR_H
#define AGGREGATE_TREE_ITERATOR_H

#include "support/vec.h"

#include <result/tree.h>

/* The stacks that end at the present node of a top-down tree. They differ only in addresses. */
const res_ids *res_tree_iterator_stacks(const res_tree_iterator *iterator);

#endif
