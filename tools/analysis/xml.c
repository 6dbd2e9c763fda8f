#include "analysis/xml.h"

#include <libxml/parser.h>
#include <libxml/xmlschemas.h>
#include <string.h>

RES_DEFINE_SCOPED(xmlParserCtxt, xmlFreeParserCtxt)
RES_DEFINE_SCOPED(xmlSchemaParserCtxt, xmlSchemaFreeParserCtxt)
RES_DEFINE_SCOPED(xmlSchema, xmlSchemaFree)
RES_DEFINE_SCOPED(xmlSchemaValidCtxt, xmlSchemaFreeValidCtxt)

/* Later errors follow from the first, so only that is kept. */
static void keep_error(void *context, const xmlError *error)
{
    res_error *first = context;
    if (first->status != RES_OK || error->level < XML_ERR_ERROR)
        return;
    const char *cause = error->message ? error->message : "malformed";
    int length = (int)strcspn(cause, "\n");
    if (error->code == XML_ERR_INTERNAL_ERROR && strstr(cause, "depth"))
        res_error_set(first, RES_E_LIMIT, "line %d: elements are nested too deep", error->line);
    else if (error->line)
        res_error_set(first, RES_E_CORRUPT, "line %d: %.*s", error->line, length, cause);
    else
        res_error_set(first, RES_E_CORRUPT, "%.*s", length, cause);
}

/* Entities and external files all come by way of a DTD, so the parser stops at its first word. */
static void refuse_dtd(void *context, const xmlChar *name, const xmlChar *id, const xmlChar *url)
{
    (void)name, (void)id, (void)url;
    xmlParserCtxt *parser = context;
    res_error_set(parser->_private, RES_E_CORRUPT,
                  "line %d: an analysis takes no DOCTYPE, and so no entities", parser->input->line);
    xmlStopParser(parser);
}

static bool is_valid(xmlDoc *document)
{
    const char *text = shipped_files[0].text;
    RES_SCOPED(xmlSchemaFreeParserCtxt_scoped)
    xmlSchemaParserCtxt *parser = xmlSchemaNewMemParserCtxt(text, (int)strlen(text));
    RES_SCOPED(xmlSchemaFree_scoped) xmlSchema *schema = parser ? xmlSchemaParse(parser) : NULL;
    RES_SCOPED(xmlSchemaFreeValidCtxt_scoped)
    xmlSchemaValidCtxt *validator = schema ? xmlSchemaNewValidCtxt(schema) : NULL;
    return validator && xmlSchemaValidateDoc(validator, document) == 0;
}

res_status xml_parse(const char *origin, const res_bytes *source, xmlDoc **out, res_error *err)
{
    if (!source->count)
        return res_fail(err, RES_E_FORMAT, "%s: the file is empty", origin);
    RES_SCOPED(xmlFreeParserCtxt_scoped) xmlParserCtxt *parser = xmlNewParserCtxt();
    if (!parser)
        return res_fail_memory(err);
    res_error first = {0};
    parser->_private = &first;
    parser->sax->internalSubset = refuse_dtd;
    /* The cast is for releases before 2.12, whose error is not const. */
    xmlSetStructuredErrorFunc(&first, (xmlStructuredErrorFunc)keep_error);
    RES_SCOPED(xmlFreeDoc_scoped)
    xmlDoc *document = xmlCtxtReadMemory(parser, (const char *)source->items, (int)source->count,
                                         NULL, NULL, XML_PARSE_NONET | XML_PARSE_BIG_LINES);
    bool is_accepted = document && first.status == RES_OK && is_valid(document);
    xmlSetStructuredErrorFunc(NULL, NULL);
    if (first.status != RES_OK)
        return res_fail(err, (res_status)first.status, "%s: %s", origin, first.message);
    if (!is_accepted)
        return res_fail(err, RES_E_CORRUPT, "%s: cannot be read as XML", origin);
    *out = RES_TAKE(document);
    return RES_OK;
}
