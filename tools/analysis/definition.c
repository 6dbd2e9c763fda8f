#include "analysis/definition.h"

#include "analysis/spelling.h"
#include "analysis/xml.h"
#include "support/text.h"

#include <errno.h>
#include <stdio.h>

#define BLANKS " \t\r\n"

const char *const metric_unit_names[UNIT_HIDDEN] = {"ratio", "count", "nanoseconds", "percent",
                                                    "share"};

typedef RES_VEC(const xmlNode *) node_list;

typedef struct reader {
    analysis *analysis;
    const char *origin;
    analysis_variant *variant;
    const char *names[VALUE_COUNT]; /* that the next formula may use */
    bool is_out_of_memory;
} reader;

#define refuse(r, node, err, status, format, ...)                                                  \
    res_fail(err, status, "%s: line %ld: " format, (r)->origin, xmlGetLineNo(node), __VA_ARGS__)

void name_text_add(name_text *list, const char *name)
{
    size_t used = strlen(list->text);
    snprintf(list->text + used, sizeof list->text - used, "%s%s", used ? ", " : "", name);
}

/* ---- Nodes ---- */

static bool is_element(const xmlNode *node, const char *name)
{
    return node->type == XML_ELEMENT_NODE && res_text_equals((const char *)node->name, name);
}

/* Without entities, an attribute's value is a single text node. */
static const char *raw_attribute(const xmlNode *node, const char *name)
{
    const xmlAttr *found = xmlHasProp(node, (const xmlChar *)name);
    return found && found->children ? (const char *)found->children->content : "";
}

/* A copy with single spaces between its words. */
static const char *keep_words(reader *r, const char *text)
{
    char *copy = text ? res_arena_copy(&r->analysis->texts, text, strlen(text)) : NULL;
    r->is_out_of_memory |= !copy;
    if (!copy)
        return "";
    char *end = copy;
    for (text += strspn(text, BLANKS); *text; text += strspn(text, BLANKS)) {
        size_t length = strcspn(text, BLANKS);
        if (end > copy)
            *end++ = ' ';
        end = mempcpy(end, text, length);
        text += length;
    }
    *end = '\0';
    return copy;
}

static const char *attribute(reader *r, const xmlNode *node, const char *name)
{
    return keep_words(r, raw_attribute(node, name));
}

static const char *title_of(reader *r, const xmlNode *node)
{
    const char *title = attribute(r, node, "title");
    return *title ? title : attribute(r, node, "name");
}

/* The schema allows only true, false, 1 and 0. */
static bool flag(const xmlNode *node, const char *name)
{
    return strpbrk(raw_attribute(node, name), "t1") != NULL;
}

/* An item takes the place of one that an enclosing element gave under the same name. */
static res_status list_item(reader *r, const xmlNode *node, node_list *items, res_error *err)
{
    const char *name = raw_attribute(node, "name");
    for (size_t i = 0; *name && i < items->count; i++) {
        if (!res_text_equals(raw_attribute(items->items[i], "name"), name))
            continue;
        if (items->items[i]->parent == node->parent)
            return refuse(r, node, err, RES_E_CORRUPT, "the name %s is taken", name);
        items->items[i] = node;
        return RES_OK;
    }
    if (items->count == ANALYSIS_MAX_ITEMS)
        return refuse(r, node, err, RES_E_LIMIT, "more than %d <%s> elements", ANALYSIS_MAX_ITEMS,
                      (const char *)node->name);
    return res_vec_push(items, node, err);
}

typedef res_status item_reader(reader *r, const xmlNode *node, res_error *err);

/* Reads the elements of one kind in a variant, its family and the analysis, outermost first. */
static res_status read_items(reader *r, const xmlNode *variant, const char *kind,
                             item_reader *read_item, res_error *err)
{
    const xmlNode *scopes[3];
    size_t depth = 0;
    for (const xmlNode *at = variant; at->type == XML_ELEMENT_NODE && depth < RES_COUNT_OF(scopes);
         at = at->parent)
        scopes[depth++] = at;
    RES_AUTO_VEC node_list items = {0};
    bool takes_defines = res_text_equals(kind, "metric");
    while (depth) {
        for (const xmlNode *node = scopes[--depth]->children; node; node = node->next) {
            if (is_element(node, kind) || (takes_defines && is_element(node, "define")))
                RES_TRY(list_item(r, node, &items, err));
        }
    }
    for (size_t i = 0; i < items.count; i++)
        RES_TRY(read_item(r, items.items[i], err));
    return RES_OK;
}

/* ---- Items ---- */

static size_t find_name(const reader *r, const char *name, size_t length)
{
    size_t i = 0;
    while (i < VALUE_COUNT && (strncmp(r->names[i], name, length) != 0 || r->names[i][length]))
        i++;
    return i;
}

static res_status declare(reader *r, const xmlNode *node, const char *name, size_t index,
                          res_error *err)
{
    if (*name && find_name(r, name, strlen(name)) < VALUE_COUNT)
        return refuse(r, node, err, RES_E_CORRUPT, "the name %s is taken", name);
    r->names[index] = name;
    return RES_OK;
}

static res_status read_cpu(reader *r, const xmlNode *node, res_error *err)
{
    analysis_cpu cpu = {attribute(r, node, "vendor"), attribute(r, node, "family"),
                        attribute(r, node, "model"), attribute(r, node, "revision")};
    return res_vec_push(&r->variant->cpus, cpu, err);
}

static res_status read_event(reader *r, const xmlNode *node, res_error *err)
{
    analysis_event event = {attribute(r, node, "name"),
                            attribute(r, node, "perf"),
                            attribute(r, node, "also"),
                            .is_base = flag(node, "base"),
                            .is_optional = flag(node, "optional"),
                            .is_correction = flag(node, "correction")};
    if (!*event.perf || strpbrk(event.perf, "{}"))
        return refuse(r, node, err, RES_E_CORRUPT, "%s: perf takes one event", event.name);
    for (size_t i = 0; event.is_base && i < r->variant->events.count; i++) {
        if (r->variant->events.items[i].is_base)
            return refuse(r, node, err, RES_E_CORRUPT, "%s is a second base event", event.name);
    }
    event_spelling spelling = spelling_of(event.perf);
    event.label = event.perf;
    if (spelling.has_code && !spelling.modes && *event.also)
        event.label = res_arena_copy(&r->analysis->texts, event.also, strcspn(event.also, "|"));
    if (!event.label)
        return res_fail_memory(err);
    RES_TRY(declare(r, node, event.name, r->variant->events.count, err));
    return res_vec_push(&r->variant->events, event, err);
}

static res_status read_group(reader *r, const xmlNode *node, res_error *err)
{
    RES_TRY(res_vec_extend(&r->variant->groups, r->variant->groups.count + 1, err));
    res_ids *group = &r->variant->groups.items[r->variant->groups.count - 1];
    bool is_member[ANALYSIS_MAX_ITEMS] = {0};
    for (const char *at = attribute(r, node, "events"); *at; at += *at == ' ') {
        size_t length = strcspn(at, " ");
        size_t event = find_name(r, at, length);
        if (event >= r->variant->events.count)
            return refuse(r, node, err, RES_E_CORRUPT, "no event is named %.*s", (int)length, at);
        if (is_member[event])
            return refuse(r, node, err, RES_E_CORRUPT, "%s is in the group twice", r->names[event]);
        is_member[event] = true;
        RES_TRY(res_vec_push(group, (uint32_t)event, err));
        at += length;
    }
    return RES_OK;
}

static res_status read_formula(reader *r, const xmlNode *node, const char *text,
                               analysis_metric *metric, res_error *err)
{
    res_status status = res_formula_create(text, r->names, VALUE_COUNT, &metric->formula, err);
    if (status != RES_OK)
        res_error_prefix(err, "%s: line %ld: the formula of %s", r->origin, xmlGetLineNo(node),
                         metric->name);
    return status;
}

static res_status read_metric(reader *r, const xmlNode *node, res_error *err)
{
    size_t index = r->variant->metrics.count;
    RES_TRY(res_vec_extend(&r->variant->metrics, index + 1, err));
    analysis_metric *metric = &r->variant->metrics.items[index];
    *metric = (analysis_metric){attribute(r, node, "name"), title_of(r, node),
                                is_element(node, "define") ? UNIT_HIDDEN : UNIT_RATIO};
    for (metric_unit unit = UNIT_RATIO; unit < UNIT_HIDDEN; unit++) {
        if (res_text_equals(raw_attribute(node, "unit"), metric_unit_names[unit]))
            metric->unit = unit;
    }
    RES_TRY(read_formula(r, node, raw_attribute(node, "formula"), metric, err));
    return declare(r, node, metric->name, VALUE_METRICS + index, err);
}

static res_status read_advice(reader *r, const xmlNode *node, res_error *err)
{
    size_t index = r->variant->advice.count;
    RES_TRY(res_vec_extend(&r->variant->advice, index + 1, err));
    xmlChar *content = xmlNodeGetContent(node);
    analysis_metric *advice = &r->variant->advice.items[index];
    *advice = (analysis_metric){"the advice", keep_words(r, (const char *)content)};
    xmlFree(content);
    const char *when = raw_attribute(node, "when");
    return read_formula(r, node, *when ? when : "1", advice, err);
}

/* ---- Variants ---- */

static res_status group_all_events(analysis_variant *variant, res_error *err)
{
    RES_TRY(res_vec_extend(&variant->groups, 1, err));
    for (uint32_t i = 0; i < variant->events.count; i++)
        RES_TRY(res_vec_push(&variant->groups.items[0], i, err));
    return RES_OK;
}

static res_status read_variant(reader *r, const xmlNode *node, res_error *err)
{
    size_t index = r->analysis->variants.count;
    if (index == ANALYSIS_MAX_VARIANTS)
        return refuse(r, node, err, RES_E_LIMIT, "more than %d variants", ANALYSIS_MAX_VARIANTS);
    RES_TRY(res_vec_extend(&r->analysis->variants, index + 1, err));
    analysis_variant *variant = r->variant = &r->analysis->variants.items[index];
    bool is_named = is_element(node, "variant");
    variant->name = is_named ? attribute(r, node, "name") : "generic";
    variant->title = is_named ? title_of(r, node) : "any CPU";
    variant->pmu = attribute(r, node, "pmu");
    variant->needs_smt_on = flag(node, "smt");
    variant->needs_smt_off = *raw_attribute(node, "smt") && !variant->needs_smt_on;
    for (size_t i = 0; i < VALUE_COUNT; i++)
        r->names[i] = i == VALUE_ELAPSED ? "elapsed" : "";
    RES_TRY(read_items(r, node, "cpu", read_cpu, err));
    RES_TRY(read_items(r, node, "event", read_event, err));
    RES_TRY(read_items(r, node, "group", read_group, err));
    RES_TRY(read_items(r, node, "metric", read_metric, err));
    RES_TRY(read_items(r, node, "advice", read_advice, err));
    if (!variant->events.count)
        return refuse(r, node, err, RES_E_CORRUPT, "%s has no event", raw_attribute(node, "name"));
    return variant->groups.count ? RES_OK : group_all_events(variant, err);
}

static res_status read_variants(reader *r, const xmlNode *root, res_error *err)
{
    for (const xmlNode *node = root->children; node; node = node->next) {
        if (is_element(node, "variant"))
            RES_TRY(read_variant(r, node, err));
        for (const xmlNode *inner = is_element(node, "family") ? node->children : NULL; inner;
             inner = inner->next) {
            if (is_element(inner, "variant"))
                RES_TRY(read_variant(r, inner, err));
        }
    }
    return r->analysis->variants.count ? RES_OK : read_variant(r, root, err);
}

/* ---- Analyses ---- */

static res_status fail_too_large(const char *origin, res_error *err)
{
    return res_fail(err, RES_E_LIMIT, "%s: an analysis takes at most %d KiB", origin,
                    ANALYSIS_MAX_BYTES >> 10);
}

res_status analysis_parse(analysis *a, const char *origin, const void *bytes, size_t size,
                          res_error *err)
{
    if (size > ANALYSIS_MAX_BYTES)
        return fail_too_large(origin, err);
    RES_TRY(res_vec_append(&a->source, bytes, size, err));
    RES_SCOPED(xmlFreeDoc_scoped) xmlDoc *document = NULL;
    RES_TRY(xml_parse(origin, &a->source, &document, err));
    const xmlNode *root = xmlDocGetRootElement(document);
    reader r = {a, origin};
    a->name = attribute(&r, root, "name");
    a->only_counts = flag(root, "count");
    res_status status = read_variants(&r, root, err);
    if (r.is_out_of_memory)
        return res_fail_memory(err);
    return status;
}

res_status analysis_open(analysis *a, const char *name, res_error *err)
{
    name_text names = {""};
    for (const shipped_file *shipped = shipped_files + 1; shipped->name; shipped++) {
        if (strcasecmp(shipped->name, name) == 0)
            return analysis_parse(a, name, shipped->text, strlen(shipped->text), err);
        name_text_add(&names, shipped->name);
    }
    RES_SCOPED(fclose_scoped) FILE *file = fopen(name, "rbe");
    if (!file && errno == ENOENT)
        return res_fail(err, RES_E_INVALID, "%s: no such file, and none of the analyses %s", name,
                        names.text);
    if (!file)
        return res_fail_errno(err, "%s", name);
    RES_AUTO_FREE char *bytes = NULL;
    RES_TRY(res_allocate(&bytes, ANALYSIS_MAX_BYTES + 1, err));
    size_t size = fread(bytes, 1, ANALYSIS_MAX_BYTES + 1, file);
    if (ferror(file))
        return res_fail_errno(err, "%s", name);
    return analysis_parse(a, name, bytes, size, err);
}

static size_t drop_attribute(xmlNode *parent, const char *name)
{
    size_t count = 0;
    for (xmlNode *node = xmlFirstElementChild(parent); node; node = xmlNextElementSibling(node)) {
        count += xmlUnsetProp(node, (const xmlChar *)name) == 0;
        count += drop_attribute(node, name);
    }
    return count;
}

/* Release 1.0 refuses an attribute that its schema lacks. `pmu` serves only to choose a variant,
 * and a result names the chosen one. */
res_status analysis_copy_for_result(const analysis *a, res_bytes *out, res_error *err)
{
    RES_SCOPED(xmlFreeDoc_scoped) xmlDoc *document = NULL;
    RES_TRY(xml_parse(a->name, &a->source, &document, err));
    if (!drop_attribute(xmlDocGetRootElement(document), "pmu"))
        return res_vec_append(out, a->source.items, a->source.count, err);
    xmlChar *text = NULL;
    int size = 0;
    xmlDocDumpMemoryEnc(document, &text, &size, "UTF-8");
    res_status status = !text                       ? res_fail_memory(err)
                        : size > ANALYSIS_MAX_BYTES ? fail_too_large(a->name, err)
                                                    : res_vec_append(out, text, (size_t)size, err);
    xmlFree(text);
    return status;
}

static void variant_deinit(analysis_variant *variant)
{
    for (size_t i = 0; i < variant->groups.count; i++)
        res_vec_deinit(&variant->groups.items[i]);
    for (size_t i = 0; i < variant->metrics.count; i++)
        res_formula_destroy(variant->metrics.items[i].formula);
    for (size_t i = 0; i < variant->advice.count; i++)
        res_formula_destroy(variant->advice.items[i].formula);
    res_vec_deinit(&variant->cpus);
    res_vec_deinit(&variant->events);
    res_vec_deinit(&variant->groups);
    res_vec_deinit(&variant->metrics);
    res_vec_deinit(&variant->advice);
}

void analysis_deinit(analysis *a)
{
    for (size_t i = 0; i < a->variants.count; i++)
        variant_deinit(&a->variants.items[i]);
    res_vec_deinit(&a->variants);
    res_vec_deinit(&a->source);
    res_arena_deinit(&a->texts);
    *a = (analysis){0};
}

res_status analysis_find_variant(const analysis *a, const char *name, const analysis_variant **out,
                                 res_error *err)
{
    name_text names = {""};
    for (size_t i = 0; i < a->variants.count; i++) {
        if (strcasecmp(a->variants.items[i].name, name) == 0) {
            *out = &a->variants.items[i];
            return RES_OK;
        }
        name_text_add(&names, a->variants.items[i].name);
    }
    return res_fail(err, RES_E_INVALID, "the analysis %s has no variant '%s'; it has %s", a->name,
                    name, names.text);
}
