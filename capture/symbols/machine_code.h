/* Stores the machine code of functions as attachments, with their lines and inlined calls. */
#ifndef CAPTURE_SYMBOLS_MACHINE_CODE_H
#define CAPTURE_SYMBOLS_MACHINE_CODE_H

#include "capture/symbols/binary.h"

#include <result/writer.h>

/* As res_import_code, for the module's binary once it is found. */
RES_MUST_USE res_status res_machine_code_store(res_writer *writer, const res_module *module,
                                               const res_binary *binary, const uint64_t *offsets,
                                               size_t count, res_cancel cancel, res_error *err);

/* Finds the binary first. */
RES_MUST_USE res_status res_machine_code_find_and_store(res_writer *writer,
                                                        const res_module *module,
                                                        const res_binary_search *search,
                                                        const uint64_t *offsets, size_t count,
                                                        res_cancel cancel, res_error *err);

#endif
