/* Names and paths are bytes, but JSON, XML and pprof hold only valid UTF-8. */
#ifndef SUPPORT_UTF8_H
#define SUPPORT_UTF8_H

/* A copy with each invalid byte spelled \xNN, or NULL if memory runs out. The caller frees it. */
char *res_utf8_repair(const char *text);

#endif
