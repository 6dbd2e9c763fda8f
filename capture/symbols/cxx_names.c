#include "capture/symbols/cxx_names.h"

#include "capture/symbols/symbol_source.h"
#include "support/text.h"

#include <inttypes.h>
#include <stdio.h>

/* Types refer to each other freely, so one name's recursion and work are both capped. */
#define DEEPEST_TYPE 48
#define MOST_STEPS 4096

/* A unit, namespace, type or function. */
struct res_cxx_entity {
    Dwarf_Die die;
    uint32_t parent;
    /* A list of the unnamed types directly inside, which are told apart by number. */
    uint32_t first_unnamed;
    uint32_t next_unnamed;
    /* The entities directly inside follow each other in the table. Both are 0 until it is read. */
    uint32_t first_inside;
    uint32_t end_inside;
    bool has_types; /* of a unit */
};

typedef struct name_printer {
    res_cxx_names *names;
    RES_VEC(char) out;
    unsigned depth;
    unsigned steps;
    bool has_types;
    res_status status; /* the first failure; nothing is spelled after it */
    res_error *err;
} name_printer;

void res_cxx_names_deinit(res_cxx_names *names)
{
    res_vec_deinit(&names->entities);
    res_map_deinit(&names->entity_of_unit);
}

/* ---- Scopes, each of which is read when an entry inside it is first asked for ---- */

typedef struct scope_reading {
    res_cxx_names *names;
    uint32_t scope;
} scope_reading;

static res_status add_entity(res_cxx_names *names, Dwarf_Die *die, uint32_t parent, res_error *err)
{
    struct res_cxx_entity entity = {*die, parent, RES_NO_SCOPE, RES_NO_SCOPE};
    return res_vec_push(&names->entities, entity, err);
}

static res_status visit_entity(void *context, Dwarf_Die *die, int tag, uint32_t *scope,
                               res_error *err)
{
    res_cxx_names *names = ((scope_reading *)context)->names;
    uint32_t parent = ((scope_reading *)context)->scope;
    if (!res_tag_is_class(tag) && tag != DW_TAG_namespace && tag != DW_TAG_subprogram &&
        tag != DW_TAG_enumeration_type && tag != DW_TAG_typedef)
        return RES_OK;
    *scope = RES_SKIP_CHILDREN;
    uint32_t id = (uint32_t)names->entities.count;
    RES_TRY(add_entity(names, die, parent, err));
    if (res_tag_is_class(tag) && !dwarf_hasattr(die, DW_AT_name)) {
        names->entities.items[id].next_unnamed = names->entities.items[parent].first_unnamed;
        names->entities.items[parent].first_unnamed = id;
    }
    return RES_OK;
}

static res_status read_scope(res_cxx_names *names, uint32_t id, res_error *err)
{
    if (names->entities.items[id].first_inside)
        return RES_OK;
    Dwarf_Die die = names->entities.items[id].die;
    names->entities.items[id].first_inside = (uint32_t)names->entities.count;
    res_status status = res_die_walk(&die, visit_entity, &(scope_reading){names, id}, err);
    names->entities.items[id].end_inside = (uint32_t)names->entities.count;
    return status;
}

/* The last entity of a scope that begins no later than the entry, or RES_NO_SCOPE. */
static uint32_t find_inside(const res_cxx_names *names, uint32_t id, const Dwarf_Die *die)
{
    const struct res_cxx_entity *all = names->entities.items;
    uint32_t low = all[id].first_inside;
    for (uint32_t high = all[id].end_inside; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (res_die_key(&all[middle].die) <= res_die_key(die))
            low = middle + 1;
        else
            high = middle;
    }
    return low > all[id].first_inside ? low - 1 : RES_NO_SCOPE;
}

static res_status visit_type(void *has_types, Dwarf_Die *die, int tag, uint32_t *scope,
                             res_error *err)
{
    (void)die;
    (void)err;
    *(bool *)has_types |=
        tag == DW_TAG_base_type || tag == DW_TAG_imported_unit || res_tag_is_class(tag);
    if (*(bool *)has_types)
        *scope = RES_SKIP_CHILDREN;
    return RES_OK;
}

/* *id is RES_NO_SCOPE if the entry has no unit. */
static res_status find_unit_of(res_cxx_names *names, Dwarf_Die *die, uint32_t *id, res_error *err)
{
    Dwarf_Die unit;
    *id = RES_NO_SCOPE;
    if (!dwarf_diecu(die, &unit, NULL, NULL) ||
        res_map_get(&names->entity_of_unit, res_die_key(&unit), id))
        return RES_OK;
    *id = (uint32_t)names->entities.count;
    RES_TRY(add_entity(names, &unit, RES_NO_SCOPE, err));
    RES_TRY(res_die_walk(&unit, visit_type, &names->entities.items[*id].has_types, err));
    return res_map_put(&names->entity_of_unit, res_die_key(&unit), *id, err);
}

/* *id is RES_NO_SCOPE if the entry is no entity. */
static res_status find_entity(res_cxx_names *names, Dwarf_Die *die, uint32_t *id, res_error *err)
{
    RES_TRY(find_unit_of(names, die, id, err));
    for (int depth = 0; *id != RES_NO_SCOPE && names->entities.items[*id].die.addr != die->addr;
         depth++) {
        RES_TRY(read_scope(names, *id, err));
        *id = depth < RES_DEEPEST_NESTING ? find_inside(names, *id, die) : RES_NO_SCOPE;
    }
    return RES_OK;
}

/* A copy, since the table grows while a name is spelled. False if there is none. */
static bool find_parent(name_printer *s, Dwarf_Die *die, struct res_cxx_entity *parent)
{
    uint32_t id = RES_NO_SCOPE;
    if (s->status == RES_OK)
        s->status = find_entity(s->names, die, &id, s->err);
    if (s->status != RES_OK || id == RES_NO_SCOPE ||
        (id = s->names->entities.items[id].parent) == RES_NO_SCOPE)
        return false;
    *parent = s->names->entities.items[id];
    return true;
}

/* ---- Spelling ---- */

static void put_part(name_printer *s, const char *text, size_t length)
{
    if (s->status == RES_OK)
        s->status = res_vec_append(&s->out, text, length, s->err);
}

static void put(name_printer *s, const char *text)
{
    put_part(s, text, strlen(text));
}

static bool ends_with(const name_printer *s, char last)
{
    return s->out.count && s->out.items[s->out.count - 1] == last;
}

/* If this allows a step down, the caller takes it back with `s->depth--`. */
static bool may_descend(name_printer *s)
{
    if (s->status != RES_OK || s->depth >= DEEPEST_TYPE || ++s->steps > MOST_STEPS) {
        put(s, "...");
        return false;
    }
    s->depth++;
    return true;
}

/* The children of an entry, with those of parameter packs in place of the packs. */
typedef struct children {
    Dwarf_Die levels[2];
    int depth;
    bool has_more;
} children;

static children children_of(Dwarf_Die *die)
{
    children all = {0};
    all.has_more = dwarf_child(die, &all.levels[0]) == 0;
    return all;
}

static bool next_child(children *all, Dwarf_Die *child)
{
    while (all->has_more) {
        *child = all->levels[all->depth];
        int tag = dwarf_tag(child);
        bool is_pack =
            tag == DW_TAG_GNU_formal_parameter_pack || tag == DW_TAG_GNU_template_parameter_pack;
        if (is_pack && all->depth == 0 && dwarf_child(child, &all->levels[1]) == 0) {
            all->depth = 1;
            continue;
        }
        if (all->depth == 1 && dwarf_siblingof(child, &all->levels[1]) != 0)
            all->depth = 0;
        if (all->depth == 0)
            all->has_more = dwarf_siblingof(&all->levels[0], &all->levels[0]) == 0;
        if (!is_pack)
            return true;
    }
    return false;
}

static void put_type(name_printer *s, Dwarf_Die *typed, bool keeps_qualifiers);
static void put_qualified(name_printer *s, Dwarf_Die *die);

static const char *base_type_name(const char *name)
{
    static const char *const spellings[][2] = {{"short int", "short"},
                                               {"short unsigned int", "unsigned short"},
                                               {"long int", "long"},
                                               {"long unsigned int", "unsigned long"},
                                               {"long long int", "long long"},
                                               {"long long unsigned int", "unsigned long long"},
                                               {"__int128 unsigned", "unsigned __int128"}};
    for (size_t i = 0; name && i < RES_COUNT_OF(spellings); i++)
        if (res_text_equals(name, spellings[i][0]))
            return spellings[i][1];
    return name ? name : "?";
}

/* A type with its typedefs and qualifiers taken off. */
typedef struct bare_type {
    Dwarf_Die die;
    int tag; /* 0 for void */
    bool is_const;
    bool is_volatile;
} bare_type;

static bare_type type_of(Dwarf_Die *typed)
{
    bare_type type = {.die = *typed};
    for (int i = 0; i < DEEPEST_TYPE; i++) {
        bare_type outer = type;
        if (!res_die_follow(&outer.die, DW_AT_type, &type.die))
            break;
        Dwarf_Die definition;
        if (res_die_follow(&type.die, DW_AT_signature, &definition))
            type.die = definition;
        type.tag = dwarf_tag(&type.die);
        /* In `typedef struct {...} name`, the typedef is the type's name. */
        if (outer.tag == DW_TAG_typedef && !dwarf_diename(&type.die) &&
            (res_tag_is_class(type.tag) || type.tag == DW_TAG_enumeration_type) &&
            dwarf_hasattr(&type.die, DW_AT_linkage_name))
            return outer;
        type.is_const |= type.tag == DW_TAG_const_type;
        type.is_volatile |= type.tag == DW_TAG_volatile_type;
        if (type.tag != DW_TAG_typedef && type.tag != DW_TAG_const_type &&
            type.tag != DW_TAG_volatile_type && type.tag != DW_TAG_restrict_type)
            return type;
    }
    type.tag = 0;
    return type;
}

/* Spells "(int, char)", and returns whether `this` points to const. */
static bool put_parameters(name_printer *s, Dwarf_Die *function)
{
    bool is_const = false;
    const char *separator = "";
    Dwarf_Die child;
    put(s, "(");
    for (children all = children_of(function); next_child(&all, &child);) {
        int tag = dwarf_tag(&child);
        if (tag != DW_TAG_formal_parameter && tag != DW_TAG_unspecified_parameters)
            continue;
        if (res_die_flag(&child, DW_AT_artificial)) {
            bare_type pointer = type_of(&child);
            is_const |= pointer.tag == DW_TAG_pointer_type && type_of(&pointer.die).is_const;
            continue;
        }
        put(s, separator);
        separator = ", ";
        if (tag == DW_TAG_formal_parameter)
            put_type(s, &child, false);
        else
            put(s, "...");
    }
    put(s, ")");
    return is_const;
}

static void put_signature(name_printer *s, Dwarf_Die *function)
{
    if (put_parameters(s, function))
        put(s, " const");
    if (res_die_flag(function, DW_AT_reference))
        put(s, " &");
    if (res_die_flag(function, DW_AT_rvalue_reference))
        put(s, " &&");
}

static const char *pointer_sign(int tag)
{
    return tag == DW_TAG_pointer_type            ? "*"
           : tag == DW_TAG_reference_type        ? "&"
           : tag == DW_TAG_rvalue_reference_type ? "&&"
           : tag == DW_TAG_ptr_to_member_type    ? "::*"
                                                 : NULL;
}

static bool has_suffix(int tag)
{
    return tag == DW_TAG_subroutine_type || tag == DW_TAG_array_type;
}

/* A declarator wraps around its middle, as in "void (*" and ")(int)". */
static void put_type_prefix(name_printer *s, bare_type type)
{
    if (!may_descend(s))
        return;
    Dwarf_Die owner;
    if (pointer_sign(type.tag)) {
        bare_type target = type_of(&type.die);
        put_type_prefix(s, target);
        if (has_suffix(target.tag))
            put(s, "(");
        if (res_die_follow(&type.die, DW_AT_containing_type, &owner)) {
            put(s, has_suffix(target.tag) ? "" : " ");
            put_qualified(s, &owner);
        }
        put(s, pointer_sign(type.tag));
    } else if (has_suffix(type.tag)) {
        bare_type element = type_of(&type.die);
        element.is_const |= type.is_const;
        type.is_const = false;
        put_type_prefix(s, element);
        put(s, " ");
    } else if (type.tag == DW_TAG_base_type || type.tag == DW_TAG_unspecified_type) {
        put(s, base_type_name(dwarf_diename(&type.die)));
    } else if (type.tag) {
        put_qualified(s, &type.die);
    } else {
        put(s, "void");
    }
    put(s, type.is_const ? " const" : "");
    put(s, type.is_volatile ? " volatile" : "");
    s->depth--;
}

static void put_dimensions(name_printer *s, Dwarf_Die *array)
{
    Dwarf_Die child;
    put(s, ends_with(s, ')') ? " " : "");
    for (children all = children_of(array); next_child(&all, &child);) {
        char text[32] = "[]";
        if (dwarf_hasattr(&child, DW_AT_upper_bound))
            snprintf(text, sizeof text, "[%" PRIu64 "]",
                     res_die_number(&child, DW_AT_upper_bound) + 1);
        put(s, text);
    }
}

static void put_type_suffix(name_printer *s, bare_type type)
{
    if ((!pointer_sign(type.tag) && !has_suffix(type.tag)) || !may_descend(s))
        return;
    bare_type inner = type_of(&type.die);
    if (type.tag == DW_TAG_subroutine_type)
        put_signature(s, &type.die);
    else if (type.tag == DW_TAG_array_type)
        put_dimensions(s, &type.die);
    else if (has_suffix(inner.tag))
        put(s, ")");
    put_type_suffix(s, inner);
    s->depth--;
}

static void put_type(name_printer *s, Dwarf_Die *typed, bool keeps_qualifiers)
{
    bare_type type = type_of(typed);
    type.is_const &= keeps_qualifiers;
    type.is_volatile &= keeps_qualifiers;
    put_type_prefix(s, type);
    put_type_suffix(s, type);
}

static void put_template_value(name_printer *s, Dwarf_Die *parameter)
{
    static const char *const suffixes[][2] = {{"int", ""},         {"unsigned int", "u"},
                                              {"long", "l"},       {"unsigned long", "ul"},
                                              {"long long", "ll"}, {"unsigned long long", "ull"}};
    bare_type type = type_of(parameter);
    const char *type_name = base_type_name(dwarf_diename(&type.die));
    uint64_t value = res_die_number(parameter, DW_AT_const_value);
    if (res_text_equals(type_name, "bool")) {
        put(s, value ? "true" : "false");
        return;
    }
    const char *suffix = NULL;
    for (size_t i = 0; i < RES_COUNT_OF(suffixes); i++)
        if (res_text_equals(type_name, suffixes[i][0]))
            suffix = suffixes[i][1];
    if (!suffix) {
        put(s, "(");
        put_type(s, parameter, false);
        put(s, ")");
    }
    char text[32];
    bool is_negative = value > INT64_MAX && !res_text_starts_with(type_name, "unsigned");
    snprintf(text, sizeof text, "%s%" PRIu64 "%s", is_negative ? "-" : "",
             is_negative ? -value : value, suffix ? suffix : "");
    put(s, text);
}

/* Where the template arguments of a name such as "operator< <int>" begin; NULL if it has none. */
static const char *find_arguments(const char *name, size_t *count)
{
    int nesting = 0;
    *count = !res_text_ends_with(name, "<>");
    if (!res_text_ends_with(name, ">"))
        return NULL;
    for (size_t i = strlen(name) - 1; i > 0; i--) {
        nesting += (name[i] == '>' || name[i] == ')') - (name[i] == '<' || name[i] == '(');
        *count += nesting == 1 && name[i] == ',';
        if (nesting == 0)
            return name + i;
    }
    return NULL;
}

static bool is_spellable_argument(Dwarf_Die *child)
{
    int tag = dwarf_tag(child);
    return tag == DW_TAG_template_type_parameter ||
           (tag == DW_TAG_template_value_parameter && dwarf_hasattr(child, DW_AT_const_value));
}

/* gcc's own text for the arguments spells types its own way, and all lambdas alike. But it has to
 * do where the entry does not list every argument. */
static void put_name_with_arguments(name_printer *s, Dwarf_Die *die, const char *name)
{
    size_t count;
    size_t listed = 0;
    Dwarf_Die child;
    const char *arguments = find_arguments(name, &count);
    for (children all = children_of(die); arguments && next_child(&all, &child);)
        listed += is_spellable_argument(&child);
    if (!arguments || listed != count) {
        put(s, name);
        return;
    }
    put_part(s, name, (size_t)(arguments - name) + 1);
    const char *separator = "";
    for (children all = children_of(die); next_child(&all, &child);) {
        if (!is_spellable_argument(&child))
            continue;
        put(s, separator);
        separator = ", ";
        if (dwarf_tag(&child) == DW_TAG_template_type_parameter)
            put_type(s, &child, true);
        else
            put_template_value(s, &child);
    }
    put(s, ends_with(s, '>') ? " >" : ">");
}

static bool find_call_operator(Dwarf_Die *type, Dwarf_Die *call)
{
    for (children all = children_of(type); next_child(&all, call);) {
        const char *name = dwarf_diename(call);
        if (name && res_text_starts_with(name, "operator()"))
            return true;
    }
    return false;
}

static int compare_source_order(Dwarf_Die *a, Dwarf_Die *b)
{
    int order = RES_COMPARE(res_die_number(a, DW_AT_decl_line), res_die_number(b, DW_AT_decl_line));
    if (!order)
        order =
            RES_COMPARE(res_die_number(a, DW_AT_decl_column), res_die_number(b, DW_AT_decl_column));
    return order ? order : RES_COMPARE(res_die_key(a), res_die_key(b));
}

static void put_unnamed_type(name_printer *s, Dwarf_Die *type, uint32_t first_sibling)
{
    Dwarf_Die call;
    bool is_lambda = find_call_operator(type, &call);
    unsigned number = 1;
    for (uint32_t id = first_sibling; id != RES_NO_SCOPE;) {
        struct res_cxx_entity *sibling = &s->names->entities.items[id];
        Dwarf_Die other_call;
        number += compare_source_order(&sibling->die, type) < 0 &&
                  find_call_operator(&sibling->die, &other_call) == is_lambda;
        id = sibling->next_unnamed;
    }
    put(s, is_lambda ? "{lambda" : "{unnamed type");
    if (is_lambda)
        put_parameters(s, &call);
    char text[16];
    snprintf(text, sizeof text, "#%u}", number);
    put(s, text);
}

/* Such as main, and whatever is extern "C". */
static bool has_plain_symbol(name_printer *s, Dwarf_Die *function, const char *name)
{
    struct res_cxx_entity parent;
    return res_die_flag(function, DW_AT_external) && !res_die_linkage_name(function) &&
           !strchr(name, '<') &&
           !(find_parent(s, function, &parent) && res_tag_is_class(dwarf_tag(&parent.die)));
}

static void put_unqualified(name_printer *s, Dwarf_Die *die, uint32_t first_unnamed_sibling)
{
    const char *name = dwarf_diename(die);
    int tag = dwarf_tag(die);
    if (name)
        put_name_with_arguments(s, die, name);
    else if (tag == DW_TAG_namespace)
        put(s, "(anonymous namespace)");
    else
        put_unnamed_type(s, die, first_unnamed_sibling);
    /* With line tables only, an empty list of parameters would be a guess. */
    if (name && tag == DW_TAG_subprogram && s->has_types && !has_plain_symbol(s, die, name))
        put_signature(s, die);
}

static void put_qualified(name_printer *s, Dwarf_Die *die)
{
    if (!may_descend(s))
        return;
    Dwarf_Die declaration = res_die_declaration(die);
    const char *symbol = dwarf_tag(die) == DW_TAG_subprogram ? res_die_linkage_name(die) : NULL;
    RES_AUTO_FREE char *demangled = symbol ? res_demangle_scope(symbol) : NULL;
    struct res_cxx_entity parent = {.parent = RES_NO_SCOPE, .first_unnamed = RES_NO_SCOPE};
    if (demangled) {
        put(s, demangled);
    } else {
        if (find_parent(s, &declaration, &parent) && parent.parent != RES_NO_SCOPE) {
            put_qualified(s, &parent.die);
            put(s, "::");
        }
        put_unqualified(s, &declaration, parent.first_unnamed);
    }
    s->depth--;
}

/* Only the symbols of templates hold one, and not those of constructors and conversions. */
static bool shows_return_type(name_printer *s, Dwarf_Die *function, const char *name)
{
    size_t count;
    struct res_cxx_entity parent;
    if (!s->has_types || !find_arguments(name, &count) || res_text_starts_with(name, "operator "))
        return false;
    const char *owner = find_parent(s, function, &parent) ? dwarf_diename(&parent.die) : NULL;
    size_t length = strcspn(name, "<");
    return !owner || strcspn(owner, "<") != length || strncmp(owner, name, length) != 0;
}

res_status res_cxx_names_spell(res_cxx_names *names, Dwarf_Die *function, res_arena *text,
                               const char **name, res_error *err)
{
    Dwarf_Die declaration = res_die_declaration(function);
    const char *short_name = dwarf_diename(&declaration);
    name_printer s = {.names = names, .err = err};
    uint32_t unit;
    RES_TRY(find_unit_of(names, &declaration, &unit, err));
    s.has_types = unit != RES_NO_SCOPE && names->entities.items[unit].has_types;
    *name = short_name;
    if (!short_name || has_plain_symbol(&s, &declaration, short_name))
        return s.status;
    if (shows_return_type(&s, &declaration, short_name)) {
        put_type(&s, function, true);
        put(&s, " ");
    }
    put_qualified(&s, &declaration);
    *name = res_arena_copy(text, s.out.items, s.out.count);
    res_vec_deinit(&s.out);
    RES_TRY(s.status);
    return *name ? RES_OK : res_fail_memory(err);
}
