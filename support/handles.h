/* Scope guards for libresult's handles: RES_SCOPED(res_result_close_scoped) res_result *result. */
#ifndef SUPPORT_HANDLES_H
#define SUPPORT_HANDLES_H

#include "support/error.h"

#include <result/result.h>

RES_DEFINE_SCOPED(res_result, res_result_close)
RES_DEFINE_SCOPED(res_timeline, res_timeline_close)
RES_DEFINE_SCOPED(res_writer, res_writer_destroy)
RES_DEFINE_SCOPED(res_merger, res_merger_destroy)
RES_DEFINE_SCOPED(res_catalog, res_catalog_destroy)
RES_DEFINE_SCOPED(res_sum_iterator, res_sum_iterator_destroy)
RES_DEFINE_SCOPED(res_table, res_table_destroy)
RES_DEFINE_SCOPED(res_task_table, res_task_table_destroy)
RES_DEFINE_SCOPED(res_tree, res_tree_destroy)
RES_DEFINE_SCOPED(res_tree_iterator, res_tree_iterator_destroy)
RES_DEFINE_SCOPED(res_comparison, res_comparison_destroy)

#endif
