/* libresult: write, read, aggregate and merge profile results.
 *
 * These rules hold for every call, unless its own comment says otherwise.
 *
 * Failures. A call that can fail returns a res_status and, if `err` is not NULL, explains the
 * failure there. Its outputs are then unchanged. Any such call may give RES_E_NO_MEMORY,
 * RES_E_INVALID, RES_E_TOO_NEW, RES_E_LIMIT or RES_E_OVERFLOW, and RES_E_IO if it touches a file.
 * The library never prints or exits.
 *
 * Ownership. The caller ends what it opens or creates, by the call declared beside that one, which
 * also takes NULL. The library copies what it is passed. What it hands out belongs to the handle it
 * came from, and lives as long as that.
 *
 * NULL. Options and `err` may be NULL, as may a list of 0 items; other parameters may not. NULL
 * text means "" in a record, and "not set" in options. Text that is handed out is never NULL, and
 * is bytes that need not be UTF-8. An index or id that is out of range gives NULL, or a list whose
 * count is 0.
 *
 * Threads. There is no global state. Any number of threads may pass one handle as const at once;
 * a call that takes it without const must be the only one.
 *
 * Growth. Later releases add calls, flags, enum values and statuses, so expect ones that you do not
 * know. They also append fields to each struct that begins with `struct_size`. Start such a struct
 * with RES_SIZE and leave what you do not need at zero; a set field that the library does not know
 * gives RES_E_TOO_NEW. One that is handed out may be longer than yours: never step through them as
 * an array, and set `struct_size` anew in a copy. Other structs never change. Leave fields named
 * `reserved` at zero. */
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
#include <result/task_table.h>
#include <result/tree.h>
#include <result/utilization.h>
#include <result/writer.h>

#endif
