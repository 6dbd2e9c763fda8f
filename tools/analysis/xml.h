/* Turns the bytes of an analysis into a document that the schema has accepted. */
#ifndef ANALYSIS_XML_H
#define ANALYSIS_XML_H

#include "support/vec.h"

#include <libxml/tree.h>

typedef struct shipped_file {
    const char *name; /* NULL ends the list */
    const char *text;
} shipped_file;

/* The schema, and then the analyses. */
extern const shipped_file shipped_files[];

RES_DEFINE_SCOPED(xmlDoc, xmlFreeDoc)

/* Messages call the file `origin`. Nothing but `source` is ever read. */
RES_MUST_USE res_status xml_parse(const char *origin, const res_bytes *source, xmlDoc **out,
                                  res_error *err);

#endif
