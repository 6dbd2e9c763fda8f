#include "rcollect/events/event_spec.h"

#include "rcollect/events/sysfs_events.h"
#include "support/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

enum { HIGHEST_PRECISION = 3, CONFIG_BITS = 64, PMU_TYPE_SHIFT = 32 };

/* One event's text, taken apart: HEAD[/TERMS/][:MODIFIERS]. */
typedef struct event_parts {
    const char *whole;
    char *head;
    const char *tracepoint; /* what follows "HEAD:", if that can name one */
    const char *terms;      /* NULL if there are no slashes */
    const char *modifiers;
} event_parts;

void event_list_deinit(event_list *list)
{
    res_vec_deinit(&list->specs);
    res_arena_deinit(&list->texts);
}

size_t event_list_group_size(const event_list *list, size_t first)
{
    const event_spec *specs = list->specs.items;
    size_t end = first + 1;
    while (specs[first].group && end < list->specs.count && specs[end].group == specs[first].group)
        end++;
    return end - first;
}

bool event_is_software(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT;
}

bool event_is_of_cores(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE ||
           attr->type == PERF_TYPE_RAW;
}

res_status event_list_rename(event_list *list, event_spec *spec, const char *name, res_error *err)
{
    spec->name = spec->is_part ? res_arena_printf(&list->texts, "%s/%s/", spec->pmu, name) : name;
    return spec->name ? RES_OK : res_fail_memory(err);
}

/* Copies text without the spaces around it. */
static res_status keep(event_list *list, const char *text, size_t length, char **copy,
                       res_error *err)
{
    for (; length && isspace((unsigned char)*text); length--)
        text++;
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    *copy = res_arena_copy(&list->texts, text, length);
    return *copy ? RES_OK : res_fail_memory(err);
}

/* ---- Modifiers ---- */

static void choose_modes(event_spec *spec, const char *modifiers)
{
    struct perf_event_attr *attr = &spec->attr;
    if (strpbrk(modifiers, "ukh")) {
        /* A group's modes add to those of its member. */
        attr->exclude_user = (!spec->has_modes || attr->exclude_user) && !strchr(modifiers, 'u');
        attr->exclude_kernel =
            (!spec->has_modes || attr->exclude_kernel) && !strchr(modifiers, 'k');
        attr->exclude_hv = (!spec->has_modes || attr->exclude_hv) && !strchr(modifiers, 'h');
        spec->has_modes = true;
    }
    if (strpbrk(modifiers, "GH")) {
        attr->exclude_guest = !strchr(modifiers, 'G');
        attr->exclude_host = !strchr(modifiers, 'H');
        spec->has_guest_modes = true;
    }
}

static res_status apply_modifiers(event_spec *spec, const char *modifiers, res_error *err)
{
    /* S asks for what every group gets anyway. */
    if (modifiers[strspn(modifiers, "ukhGHIpPDeS")])
        return res_fail(err, RES_E_INVALID, "the modifiers are u, k, h, G, H, I, p, P, D, e and S");
    choose_modes(spec, modifiers);
    for (const char *p = modifiers; (p = strchr(p, 'p')); p++) {
        if (spec->attr.precise_ip == HIGHEST_PRECISION)
            return res_fail(err, RES_E_INVALID, "the highest precision is ppp");
        spec->attr.precise_ip++;
    }
    spec->wants_highest_precision |= strchr(modifiers, 'P') != NULL;
    spec->attr.exclude_idle |= strchr(modifiers, 'I') != NULL;
    spec->attr.pinned |= strchr(modifiers, 'D') != NULL;
    spec->attr.exclusive |= strchr(modifiers, 'e') != NULL;
    return RES_OK;
}

/* ---- Terms ---- */

static bool is_config(const char *name)
{
    return res_text_equals(name, "config") || res_text_equals(name, "config1") ||
           res_text_equals(name, "config2");
}

static __u64 *config_field(struct perf_event_attr *attr, const char *name)
{
    char number = name[strlen("config")];
    return number == '1' ? &attr->config1 : number == '2' ? &attr->config2 : &attr->config;
}

/* Spreads a value over the bits that a format such as "config:0-7,32-35" names. */
static res_status apply_format(struct perf_event_attr *attr, char *format, const char *key,
                               uint64_t value, res_error *err)
{
    const char *field_name = strsep(&format, ":");
    if (!is_config(field_name) || !format)
        return res_fail(err, RES_E_UNSUPPORTED, "the term %s sets a field that is not known", key);
    __u64 *field = config_field(attr, field_name);
    RES_AUTO_VEC res_ids bits = {0};
    RES_TRY(system_parse_ranges(format, &bits, err));
    for (size_t i = 0; i < bits.count && bits.items[i] < CONFIG_BITS; i++, value >>= 1)
        *field = (*field & ~(UINT64_C(1) << bits.items[i])) | (value & 1) << bits.items[i];
    if (value)
        return res_fail(err, RES_E_INVALID, "the value of %s does not fit in %zu bit%s", key,
                        bits.count, res_plural(bits.count));
    return RES_OK;
}

static res_status parse_value(const char *key, const char *text, uint64_t *value, res_error *err)
{
    char *end;
    errno = 0;
    *value = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    if (!isdigit((unsigned char)*text) || *end || errno)
        return res_fail(err, RES_E_INVALID, "%s takes a number, not '%s'", key, text);
    return RES_OK;
}

/* `pmu` is NULL for a generic event or a tracepoint, which take only the common terms. */
static res_status apply_term(event_list *list, event_spec *spec, const char *pmu, char *term,
                             res_error *err)
{
    const char *key = strsep(&term, "=");
    uint64_t value = 1;
    if (term && *term && res_text_equals(key, "name"))
        return event_list_rename(list, spec, term, err);
    if (term)
        RES_TRY(parse_value(key, term, &value, err));
    system_text format;
    if (is_config(key)) {
        *config_field(&spec->attr, key) = value;
    } else if (res_text_equals(key, "period") || res_text_equals(key, "freq")) {
        if (!value || value > INT64_MAX)
            return res_fail(err, RES_E_INVALID, "%s must be above 0 and below 2^63", key);
        spec->attr.sample_period = value;
        spec->attr.freq = res_text_equals(key, "freq");
    } else if (pmu && event_read_pmu(&format, list->sysfs, pmu, "format", key)) {
        return apply_format(&spec->attr, format.text, key, value, err);
    } else if (pmu && !term && res_perf_parse_raw(key, &value)) {
        spec->attr.config = value;
    } else {
        return res_fail(err, RES_E_INVALID,
                        pmu && !term ? "there is no term or event '%s' (see rcollect --list)"
                                     : "there is no term '%s'",
                        key);
    }
    return RES_OK;
}

/* Copies the next of a list of terms. *rest is NULL after the last. */
static res_status next_term(event_list *list, const char **rest, char **term, res_error *err)
{
    const char *start = *rest;
    size_t length = strcspn(start, ",");
    *rest = start[length] ? start + length + 1 : NULL;
    return keep(list, start, length, term, err);
}

static res_status apply_alias(event_list *list, event_spec *spec, const char *pmu,
                              const char *definition, const char *users_terms, res_error *err)
{
    for (char *term; definition;) {
        RES_TRY(next_term(list, &definition, &term, err));
        char *open_value = strstr(term, "=?");
        if (!open_value) {
            RES_TRY(apply_term(list, spec, pmu, term, err));
            continue;
        }
        open_value[1] = '\0';
        if (!strstr(users_terms, term))
            return res_fail(err, RES_E_INVALID, "it needs the term %sVALUE", term);
    }
    return RES_OK;
}

static res_status read_scale_and_unit(event_list *list, event_spec *spec, const char *alias,
                                      res_error *err)
{
    system_text file;
    system_text text;
    snprintf(file.text, sizeof file.text, "%s.scale", alias);
    if (event_read_pmu(&text, list->sysfs, spec->pmu, "events", file.text))
        spec->scale = strtod(text.text, NULL);
    snprintf(file.text, sizeof file.text, "%s.unit", alias);
    char *unit = NULL;
    if (event_read_pmu(&text, list->sysfs, spec->pmu, "events", file.text) && *text.text)
        RES_TRY(keep(list, text.text, strlen(text.text), &unit, err));
    spec->unit = unit;
    return RES_OK;
}

/* Takes a generic name inside a core's PMU, as in cpu_core/cycles/. Intel's kinds of core are told
 * apart by the upper half of the config. Arm's take that only since Linux 6.6, and always go by the
 * CPU on which the event is opened. */
static bool apply_generic(const event_list *list, event_spec *spec, const char *term)
{
    struct perf_event_attr generic = {0};
    system_text ignored;
    if (!res_perf_generic_find(term, &generic) ||
        (generic.type != PERF_TYPE_HARDWARE && generic.type != PERF_TYPE_HW_CACHE) ||
        event_read_pmu(&ignored, list->sysfs, spec->pmu, "format", term) ||
        !(res_text_equals(spec->pmu, "cpu") ||
          event_read_pmu(&ignored, list->sysfs, spec->pmu, ".", "cpus")))
        return false;
    uint64_t pmu_type = res_text_starts_with(spec->pmu, "cpu_") ? spec->attr.type : 0;
    spec->attr.type = generic.type;
    spec->attr.config = generic.config | pmu_type << PMU_TYPE_SHIFT;
    return true;
}

/* Aliases come first, so that the user's terms override theirs in any order. */
static res_status apply_terms(event_list *list, event_spec *spec, const char *pmu,
                              const char *terms, res_error *err)
{
    RES_AUTO_VEC RES_VEC(char *) plain = {0};
    for (const char *rest = terms; rest;) {
        char *term;
        RES_TRY(next_term(list, &rest, &term, err));
        system_text alias;
        if (pmu && event_read_pmu(&alias, list->sysfs, pmu, "events", term)) {
            RES_TRY(apply_alias(list, spec, pmu, alias.text, terms, err));
            RES_TRY(read_scale_and_unit(list, spec, term, err));
        } else if (pmu && apply_generic(list, spec, term)) {
            pmu = NULL;
        } else if (*term) {
            RES_TRY(res_vec_push(&plain, term, err));
        }
    }
    for (size_t i = 0; i < plain.count; i++)
        RES_TRY(apply_term(list, spec, pmu, plain.items[i], err));
    return RES_OK;
}

/* ---- Events ---- */

/* A rate is no part of an event's name: runs at different rates must match. */
static res_status name_without_rate(event_list *list, event_spec *spec, const event_parts *parts,
                                    res_error *err)
{
    const char *slash = strchr(spec->name, '/');
    if (!slash || spec->name != parts->whole)
        return RES_OK;
    char *terms;
    RES_TRY(keep(list, slash + 1, strcspn(slash + 1, "/"), &terms, err));
    const char *kept = "";
    for (const char *rest = terms; rest && kept;) {
        char *term;
        RES_TRY(next_term(list, &rest, &term, err));
        if (!res_text_starts_with(term, "period=") && !res_text_starts_with(term, "freq="))
            kept = res_arena_printf(&list->texts, "%s%c%s", kept, *kept ? ',' : '/', term);
    }
    if (!kept)
        return res_fail_memory(err);
    const char *closer = *kept ? "/" : *parts->modifiers ? ":" : "";
    spec->name = res_arena_printf(&list->texts, "%.*s%s%s%s", (int)(slash - spec->name), spec->name,
                                  kept, closer, parts->modifiers);
    return spec->name ? RES_OK : res_fail_memory(err);
}

static res_status add_event(event_list *list, event_spec *spec, const char *pmu,
                            const event_parts *parts, res_error *err)
{
    RES_TRY(apply_terms(list, spec, pmu, parts->terms, err));
    RES_TRY(apply_modifiers(spec, parts->modifiers, err));
    if (spec->attr.sample_period)
        RES_TRY(name_without_rate(list, spec, parts, err));
    return res_vec_push(&list->specs, *spec, err);
}

static res_status choose_pmu(event_list *list, event_spec *spec, const char *pmu, res_error *err)
{
    system_text text;
    if (!event_read_pmu(&text, list->sysfs, pmu, ".", "type"))
        return res_fail_errno(err, "cannot read the type of the PMU %s", pmu);
    spec->pmu = pmu;
    for (size_t i = 0; machine_is_hybrid(list->machine) && i < list->machine->core_count; i++) {
        if (res_text_equals(list->machine->cores[i].pmu, pmu))
            spec->core = pmu;
    }
    spec->attr.type = (uint32_t)strtoul(text.text, NULL, 10);
    if (event_read_pmu(&text, list->sysfs, pmu, ".", "cpus") ||
        event_read_pmu(&text, list->sysfs, pmu, ".", "cpumask")) {
        char *cpus;
        RES_TRY(keep(list, text.text, strlen(text.text), &cpus, err));
        spec->cpus = cpus;
    }
    return RES_OK;
}

/* A name that several PMUs know, or a pattern, gives an event for each match. */
static res_status name_match(event_list *list, event_spec *spec, const char *match,
                             const event_parts *parts, res_error *err)
{
    bool needs_colon = *parts->modifiers && !res_text_ends_with(match, "/");
    spec->name =
        res_arena_printf(&list->texts, "%s%s%s", match, needs_colon ? ":" : "", parts->modifiers);
    return spec->name ? RES_OK : res_fail_memory(err);
}

static res_status add_aliases(event_list *list, const name_list *matches, const event_parts *parts,
                              res_error *err)
{
    for (size_t i = 0; i < matches->count; i++) {
        event_spec spec = {.name = parts->whole};
        char *rest;
        RES_TRY(keep(list, matches->items[i], strlen(matches->items[i]) - 1, &rest, err));
        const char *pmu = strsep(&rest, "/");
        RES_TRY(choose_pmu(list, &spec, pmu, err));
        if (spec.core && list->only_core && !res_text_equals(pmu, list->only_core))
            continue;
        spec.is_part = matches->count > 1 || spec.core;
        if (spec.is_part || strpbrk(parts->head, "*?["))
            RES_TRY(name_match(list, &spec, matches->items[i], parts, err));
        event_parts of_pmu = *parts;
        of_pmu.terms =
            res_arena_printf(&list->texts, "%s,%s", rest, parts->terms ? parts->terms : "");
        if (!of_pmu.terms)
            return res_fail_memory(err);
        RES_TRY(add_event(list, &spec, pmu, &of_pmu, err));
    }
    return RES_OK;
}

/* Adds PMU/HEAD,TERMS/ as one of the events that a name stands for. `head` may be "". */
static res_status add_part(event_list *list, const char *pmu, const char *head,
                           const event_parts *parts, res_error *err)
{
    event_parts of_pmu = *parts;
    const char *terms = parts->terms ? parts->terms : "";
    of_pmu.terms =
        res_arena_printf(&list->texts, "%s%s%s", head, *head && *terms ? "," : "", terms);
    of_pmu.whole = of_pmu.terms ? res_arena_printf(&list->texts, "%s/%s/%s", pmu, of_pmu.terms,
                                                   parts->modifiers)
                                : NULL;
    if (!of_pmu.whole)
        return res_fail_memory(err);
    event_spec spec = {.name = of_pmu.whole, .is_part = true};
    RES_TRY(choose_pmu(list, &spec, pmu, err));
    return add_event(list, &spec, pmu, &of_pmu, err);
}

/* The kernel would give a plain event to one kind of core, and count nothing on the others. */
static res_status add_for_each_core(event_list *list, const event_parts *parts, res_error *err)
{
    for (size_t i = 0; i < list->machine->core_count; i++) {
        const char *pmu = list->machine->cores[i].pmu;
        if (!list->only_core || res_text_equals(pmu, list->only_core))
            RES_TRY(add_part(list, pmu, parts->head, parts, err));
    }
    return RES_OK;
}

static res_status refuse_pmu(const event_list *list, const char *pmu, res_error *err)
{
    name_text cores = {""};
    for (size_t i = 0; list->machine && i < list->machine->core_count; i++)
        name_text_add(&cores, list->machine->cores[i].pmu);
    return res_fail(err, RES_E_UNSUPPORTED,
                    "this machine has no PMU named %s; its cores have %s (see rcollect --list)",
                    pmu, *cores.text ? cores.text : "none");
}

static res_status add_for_each_pmu(event_list *list, const event_parts *parts, res_error *err)
{
    RES_AUTO_VEC name_list pmus = {0};
    if (*parts->head && *parts->head != '.')
        RES_TRY(event_list_pmus(list->sysfs, parts->head, &list->texts, &pmus, err));
    if (!pmus.count)
        return refuse_pmu(list, parts->head, err);
    if (res_text_equals(pmus.items[0], parts->head)) {
        event_spec spec = {.name = parts->whole};
        RES_TRY(choose_pmu(list, &spec, parts->head, err));
        return add_event(list, &spec, parts->head, parts, err);
    }
    for (size_t i = 0; i < pmus.count; i++)
        RES_TRY(add_part(list, pmus.items[i], "", parts, err));
    return RES_OK;
}

static res_status add_tracepoints(event_list *list, const event_parts *parts, res_error *err)
{
    RES_AUTO_VEC name_list matches = {0};
    RES_TRY(event_list_tracepoints(list->sysfs, parts->head, parts->tracepoint, &list->texts,
                                   &matches, err));
    if (!matches.count)
        return res_fail(err, RES_E_INVALID, "unknown tracepoint (see rcollect --list)");
    for (size_t i = 0; i < matches.count; i++) {
        event_spec spec = {.tracepoint = matches.items[i]};
        RES_TRY(name_match(list, &spec, matches.items[i], parts, err));
        RES_TRY(event_find_tracepoint(list->sysfs, matches.items[i], &spec.attr, err));
        RES_TRY(add_event(list, &spec, NULL, parts, err));
    }
    return RES_OK;
}

static res_status split_event(event_list *list, const char *text, event_parts *parts,
                              res_error *err)
{
    char *rest;
    RES_TRY(keep(list, text, strlen(text), &rest, err));
    *parts = (event_parts){.whole = text, .head = strsep(&rest, "/"), .modifiers = ""};
    if (rest) {
        parts->terms = strsep(&rest, "/");
        if (!rest)
            return res_fail(err, RES_E_INVALID, "its terms lack the closing /");
        parts->modifiers = rest + (*rest == ':');
    }
    rest = parts->head;
    strsep(&rest, ":");
    if (rest && (strchr(rest, ':') || rest[strspn(rest, "ukhGHIpPDeS")]))
        parts->tracepoint = strsep(&rest, ":");
    if (rest && parts->terms)
        return res_fail(err, RES_E_INVALID, "modifiers go after the closing /");
    if (rest)
        parts->modifiers = rest;
    return RES_OK;
}

static res_status parse_event(event_list *list, const char *text, res_error *err)
{
    event_parts parts;
    RES_TRY(split_event(list, text, &parts, err));
    event_spec spec = {.name = text};
    if (res_perf_generic_find(parts.head, &spec.attr)) {
        if (parts.tracepoint)
            parts.modifiers = strchr(text, ':');
        return machine_is_hybrid(list->machine) && event_is_of_cores(&spec.attr)
                   ? add_for_each_core(list, &parts, err)
                   : add_event(list, &spec, NULL, &parts, err);
    }
    if (parts.tracepoint)
        return add_tracepoints(list, &parts, err);
    RES_AUTO_VEC name_list matches = {0};
    if (*parts.head && *parts.head != '.')
        RES_TRY(event_list_aliases(list->sysfs, parts.head, &list->texts, &matches, err));
    if (matches.count)
        return add_aliases(list, &matches, &parts, err);
    if (!parts.terms)
        return res_fail(err, RES_E_INVALID, "unknown event (see rcollect --list)");
    return add_for_each_pmu(list, &parts, err);
}

/* ---- Lists and groups ---- */

/* Parses up to the next comma or brace that is not among terms. */
static res_status take_event(event_list *list, const char **rest, res_error *err)
{
    size_t length = 0;
    for (bool in_terms = false; (*rest)[length]; length++) {
        if (!in_terms && strchr(",{}", (*rest)[length]))
            break;
        in_terms ^= (*rest)[length] == '/';
    }
    char *text;
    RES_TRY(keep(list, *rest, length, &text, err));
    *rest += length;
    if (!*text)
        return RES_E_FORMAT;
    res_status status = parse_event(list, text, err);
    if (status != RES_OK)
        res_error_prefix(err, "%s", text);
    return status;
}

/* The member's name shows the modes that its group gave it. */
static res_status join_group(event_list *list, event_spec *spec, const char *modifiers,
                             res_error *err)
{
    spec->group = list->group_count;
    spec->turn = list->turn_count;
    RES_TRY(apply_modifiers(spec, modifiers, err));
    bool has_own =
        strchr(spec->name, '/') || (spec->attr.type == PERF_TYPE_TRACEPOINT
                                        ? strchr(spec->name, ':') != strrchr(spec->name, ':')
                                        : strchr(spec->name, ':') != NULL);
    for (; *modifiers; modifiers++) {
        if (*modifiers == 'S')
            continue;
        spec->name =
            res_arena_printf(&list->texts, "%s%s%c", spec->name, has_own ? "" : ":", *modifiers);
        if (!spec->name)
            return res_fail_memory(err);
        has_own = true;
    }
    return RES_OK;
}

static bool shares_pmu(const event_spec *a, const event_spec *b)
{
    return res_text_equals(a->pmu ? a->pmu : "", b->pmu ? b->pmu : "");
}

/* A group cannot span PMUs, so one that has parts becomes a group for each, in the same order. */
static void split_by_pmu(event_list *list, size_t first)
{
    event_spec *specs = list->specs.items;
    bool has_parts = false;
    for (size_t i = first; i < list->specs.count; i++)
        has_parts |= specs[i].is_part;
    for (size_t leader = first, end; has_parts && leader < list->specs.count; leader = end) {
        list->group_count += leader > first;
        list->has_broken_group |= !specs[leader].pmu;
        end = leader;
        for (size_t i = leader; i < list->specs.count; i++) {
            event_spec member = specs[i];
            if (!shares_pmu(&member, &specs[leader]))
                continue;
            member.group = list->group_count;
            memmove(&specs[end + 1], &specs[end], (i - end) * sizeof *specs);
            specs[end++] = member;
        }
    }
}

static res_status take_group(event_list *list, const char **rest, res_error *err)
{
    size_t first = list->specs.count;
    do {
        ++*rest;
        RES_TRY(take_event(list, rest, err));
    } while (**rest == ',');
    if (**rest != '}')
        return RES_E_FORMAT;
    ++*rest;
    char *modifiers = "";
    if (**rest == ':') {
        size_t length = strcspn(++*rest, ",");
        RES_TRY(keep(list, *rest, length, &modifiers, err));
        *rest += length;
    }
    list->group_count++;
    list->turn_count++;
    for (size_t i = first; i < list->specs.count; i++) {
        res_status status = join_group(list, &list->specs.items[i], modifiers, err);
        if (status != RES_OK) {
            res_error_prefix(err, "}:%s", modifiers);
            return status;
        }
    }
    split_by_pmu(list, first);
    return RES_OK;
}

/* RES_E_FORMAT comes without a message: commas or braces are out of place. */
static res_status take_all(event_list *list, const char *rest, res_error *err)
{
    do {
        rest += strspn(rest, " ");
        RES_TRY(*rest == '{' ? take_group(list, &rest, err) : take_event(list, &rest, err));
        rest += strspn(rest, " ");
    } while (*rest == ',' && *++rest);
    return *rest ? RES_E_FORMAT : RES_OK;
}

res_status event_list_parse(event_list *list, const char *text, res_error *err)
{
    res_status status = take_all(list, text, err);
    if (status == RES_E_FORMAT)
        return res_fail(err, RES_E_INVALID, "%s: expected EVENT,EVENT or {EVENT,EVENT}", text);
    if (status == RES_OK && list->specs.count > RES_MAX_EVENTS)
        return res_fail(err, RES_E_LIMIT, "%s: more than %u events", text, RES_MAX_EVENTS);
    return status;
}
