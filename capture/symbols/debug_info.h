/* Lines and inline chains from DWARF. A unit is read when an address first falls into it. */
#ifndef CAPTURE_SYMBOLS_DEBUG_INFO_H
#define CAPTURE_SYMBOLS_DEBUG_INFO_H

#include "capture/symbols/symbol_source.h"
#include "capture/symbols/symtab.h"

typedef struct res_debug_info res_debug_info;

/* *out is NULL if the view has no DWARF that can be used. The arguments must outlive it. What
 * is found to be missing or garbled, now or later, is told in *fault. */
RES_MUST_USE res_status res_debug_info_open(const res_binary *binary, const res_elf_view *view,
                                            const res_symtab *symtab, const char **fault,
                                            res_debug_info **out, res_error *err);

void res_debug_info_close(res_debug_info *info);

/* Appends the chain at an address, innermost first, or nothing. The outermost function's name is
 * left "" unless `names_outermost`, or if only a line is known. Text lives as long as `info`. */
RES_MUST_USE res_status res_debug_info_look_up(res_debug_info *info, uint64_t elf_vaddr,
                                               bool names_outermost, res_named_frames *frames,
                                               res_error *err);

#endif
