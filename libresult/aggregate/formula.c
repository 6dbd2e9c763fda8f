/* Dijkstra's shunting yard turns a formula into steps for a stack machine, without recursion. */
#include <result/formula.h>

#include "support/vec.h"

#include <math.h>
#include <string.h>

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define BLANKS " \t\r\n"

/* The four binary operators stand for themselves, and so does an open parenthesis. */
enum { NUMBER = 1, NAME, NEGATE, MINIMUM, MAXIMUM, FIRST_ARGUMENT };

typedef struct step {
    int operation;
    size_t name;
    double number;
} step;

struct res_formula {
    RES_VEC(step) steps;
};

typedef struct parser {
    const char *text;
    const char *at;
    const char *const *names;
    size_t name_count;
    res_formula *formula;
    int pending[RES_MAX_FORMULA_DEPTH];
    size_t depth;
    bool wants_operand;
} parser;

static res_status refuse(const parser *p, const char *cause, res_error *err)
{
    return res_fail(err, RES_E_CORRUPT, "column %td: %s", p->at - p->text + 1, cause);
}

static res_status postpone(parser *p, int operation, res_error *err)
{
    if (p->depth == RES_MAX_FORMULA_DEPTH)
        return res_fail(err, RES_E_LIMIT, "column %td: nested more than %u deep",
                        p->at - p->text + 1, RES_MAX_FORMULA_DEPTH);
    p->pending[p->depth++] = operation;
    return RES_OK;
}

/* 0 for all that only a comma or a closing parenthesis ends. */
static int precedence(int operation)
{
    if (operation == '+' || operation == '-')
        return 1;
    return operation == '*' || operation == '/' ? 2 : operation == NEGATE ? 3 : 0;
}

static res_status emit_pending(parser *p, int lowest, res_error *err)
{
    while (p->depth && precedence(p->pending[p->depth - 1]) >= lowest)
        RES_TRY(res_vec_push(&p->formula->steps, ((step){p->pending[--p->depth]}), err));
    return RES_OK;
}

static double take_digits(parser *p, double value)
{
    for (size_t left = strspn(p->at, DIGITS); left; left--)
        value = value * 10 + (*p->at++ - '0');
    return value;
}

/* Not strtod, whose decimal point depends on the caller's locale. */
static res_status take_number(parser *p, res_error *err)
{
    double number = take_digits(p, 0);
    if (*p->at == '.') {
        const char *fraction = ++p->at;
        number = take_digits(p, number);
        number /= pow(10, (double)(p->at - fraction));
    }
    if (*p->at == 'e' || *p->at == 'E') {
        double sign = *++p->at == '-' ? -1 : 1;
        p->at += *p->at == '-' || *p->at == '+';
        if (!strspn(p->at, DIGITS))
            return refuse(p, "expected the digits of an exponent", err);
        number *= pow(10, sign * take_digits(p, 0));
    }
    if (!isfinite(number))
        return refuse(p, "the number is too large", err);
    p->wants_operand = false;
    return res_vec_push(&p->formula->steps, ((step){NUMBER, .number = number}), err);
}

static bool is_word(const char *at, size_t length, const char *word)
{
    return strncmp(at, word, length) == 0 && !word[length];
}

static res_status take_name(parser *p, res_error *err)
{
    size_t length = strspn(p->at, LETTERS DIGITS);
    const char *next = p->at + length + strspn(p->at + length, BLANKS);
    if (*next == '(') {
        bool is_minimum = is_word(p->at, length, "min");
        if (!is_minimum && !is_word(p->at, length, "max"))
            return refuse(p, "the only functions are min and max", err);
        RES_TRY(postpone(p, is_minimum ? MINIMUM : MAXIMUM, err));
        p->at = next + 1;
        return postpone(p, FIRST_ARGUMENT, err);
    }
    for (size_t i = 0; i < p->name_count; i++) {
        if (!is_word(p->at, length, p->names[i]))
            continue;
        p->at = next;
        p->wants_operand = false;
        return res_vec_push(&p->formula->steps, ((step){NAME, i}), err);
    }
    return res_fail(err, RES_E_CORRUPT, "column %td: unknown name '%.*s'", p->at - p->text + 1,
                    (int)length, p->at);
}

static res_status take_operand(parser *p, res_error *err)
{
    if (strspn(p->at + (*p->at == '.'), DIGITS))
        return take_number(p, err);
    if (strspn(p->at, LETTERS))
        return take_name(p, err);
    if (*p->at != '(' && *p->at != '-')
        return refuse(p, "expected a number, a name or (", err);
    RES_TRY(postpone(p, *p->at == '-' ? NEGATE : '(', err));
    p->at++;
    return RES_OK;
}

static res_status close_part(parser *p, res_error *err)
{
    RES_TRY(emit_pending(p, 1, err));
    int opener = p->depth ? p->pending[--p->depth] : 0;
    p->wants_operand = *p->at == ',';
    if (p->wants_operand && opener != FIRST_ARGUMENT)
        return refuse(p, "a comma only parts the two arguments of min or max", err);
    if (!p->wants_operand && opener == FIRST_ARGUMENT)
        return refuse(p, "min and max take two arguments", err);
    if (!opener)
        return refuse(p, "this ) closes nothing", err);
    p->at++;
    bool ends_call = opener == MINIMUM || opener == MAXIMUM;
    return ends_call ? res_vec_push(&p->formula->steps, ((step){opener}), err) : RES_OK;
}

static res_status take_operator(parser *p, res_error *err)
{
    if (*p->at == ',' || *p->at == ')')
        return close_part(p, err);
    if (!strspn(p->at, "+-*/"))
        return refuse(p, "expected +, -, * or /", err);
    RES_TRY(emit_pending(p, precedence(*p->at), err));
    RES_TRY(postpone(p, *p->at, err));
    p->at++;
    p->wants_operand = true;
    return RES_OK;
}

RES_DEFINE_SCOPED(res_formula, res_formula_destroy)

res_status res_formula_create(const char *text, const char *const *names, size_t name_count,
                              res_formula **out, res_error *err)
{
    text = text ? text : "";
    if (strlen(text) > RES_MAX_FORMULA_BYTES)
        return res_fail(err, RES_E_LIMIT, "longer than %u bytes", RES_MAX_FORMULA_BYTES);
    RES_SCOPED(res_formula_destroy_scoped) res_formula *formula = NULL;
    RES_TRY(res_allocate(&formula, 1, err));
    parser p = {text, text, names, name_count, formula, .wants_operand = true};
    for (p.at += strspn(p.at, BLANKS); *p.at || p.wants_operand; p.at += strspn(p.at, BLANKS))
        RES_TRY(p.wants_operand ? take_operand(&p, err) : take_operator(&p, err));
    RES_TRY(emit_pending(&p, 1, err));
    if (p.depth)
        return refuse(&p, "expected )", err);
    *out = RES_TAKE(formula);
    return RES_OK;
}

void res_formula_destroy(res_formula *formula)
{
    if (formula)
        res_vec_deinit(&formula->steps);
    free(formula);
}

bool res_formula_uses(const res_formula *formula, size_t name)
{
    for (size_t i = 0; i < formula->steps.count; i++) {
        if (formula->steps.items[i].operation == NAME && formula->steps.items[i].name == name)
            return true;
    }
    return false;
}

static double combine(int operation, double left, double right)
{
    switch (operation) {
    case '+':
        return left + right;
    case '-':
        return left - right;
    case '*':
        return left * right;
    case '/':
        return right == 0 ? NAN : left / right;
    default:
        return operation == MINIMUM ? fmin(left, right) : fmax(left, right);
    }
}

double res_formula_evaluate(const res_formula *formula, const double *values)
{
    /* Each value below the top waits for an operator that was pending. */
    double stack[RES_MAX_FORMULA_DEPTH + 2] = {0};
    size_t top = 0;
    for (size_t i = 0; i < formula->steps.count; i++) {
        const step *s = &formula->steps.items[i];
        if (s->operation == NUMBER || s->operation == NAME) {
            stack[++top] = s->operation == NAME ? values[s->name] : s->number;
        } else if (s->operation == NEGATE) {
            stack[top] = 0 - stack[top];
        } else if (top > 1) {
            top--;
            stack[top] = combine(s->operation, stack[top], stack[top + 1]);
        }
        if (!isfinite(stack[top]))
            return NAN;
    }
    return stack[top];
}
