/* libresult: write, read, aggregate and merge profile results.
 *
 * Rules that hold for every call:
 * - A call that can fail returns a res_status and, if `err` is not NULL, explains the failure
 *   there. Its outputs are then unchanged.
 * - A struct that begins with `struct_size` may grow in later releases. Start it with RES_INIT,
 *   leave what you do not need at zero, and never put the ones you are handed in an array.
 *   A pointer to options may be NULL.
 * - The library copies what you pass in. What it hands out lives as long as the handle it came
 *   from. Text that it hands out is never NULL; NULL text passed in means "".
 * - There is no global state. Any number of threads may share a const handle; other handles
 *   take one thread at a time. Closing or destroying NULL does nothing. */
#ifndef RESULT_RESULT_H
#define RESULT_RESULT_H

#include <result/base.h>
#include <result/catalog.h>
#include <result/compare.h>
#include <result/formula.h>
#include <result/merge.h>
#include <result/model.h>
#include <result/reader.h>
#include <result/table.h>
#include <result/tasks.h>
#include <result/tree.h>
#include <result/utilization.h>
#include <result/writer.h>

#endif
