/* For functions that take a format and its arguments, as printf does. */
#ifndef SUPPORT_FORMATTING_H
#define SUPPORT_FORMATTING_H

#include <stdarg.h>
#include <stdio.h>

/* Prints the arguments after the parameter `format` into an array, cut short if need be. */
#define RES_FORMAT_INTO(array, format)                                                             \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        vsnprintf(array, sizeof(array), format, arguments);                                        \
        va_end(arguments);                                                                         \
    } while (0)

#endif
