/* Rules for Go code, from the frame sizes in its runtime's table. */
#ifndef CAPTURE_UNWIND_GO_FRAMES_H
#define CAPTURE_UNWIND_GO_FRAMES_H

#include "capture/symbols/go_table.h"
#include "capture/unwind/cfi.h"

/* Fills a zeroed rule. False if the table does not know the address. */
bool res_go_draft_rule(const res_go_table *table, const res_machine *machine, uint64_t elf_vaddr,
                       res_cfi_rule *rule);

#endif
