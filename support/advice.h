/* Advice that ends a message of the libraries. They serve any program, so it names no command: our
 * tools look for these endings, and add how to follow them. */
#ifndef SUPPORT_ADVICE_H
#define SUPPORT_ADVICE_H

#define RES_ADVICE_MERGE "to join profiles, merge them"
#define RES_ADVICE_RECORD "record it first"
#define RES_ADVICE_NAME_FIELDS "those that are named can be kept"
#define RES_ADVICE_PICK_EVENT "another event can be picked"
#define RES_ADVICE_TABLE_BY_EVENT "a table by event shows them"

#endif
