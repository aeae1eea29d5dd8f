/* The verdict that a caller reads, while it is put together. */
#ifndef BSW_AUDIT_VERDICT_H
#define BSW_AUDIT_VERDICT_H

#include "audit/formula/recovery.h"

#include <backsweep/audit.h>

enum { MOST_FINDINGS = 48, SENTENCES = 256 };

/* One block, which every finding of an explanation shares. */
typedef struct listed_formulas listed_formulas;

typedef struct {
    bsw_finding finding;
    char cause[SENTENCES];
    const char *doubt; /* a sentence on what else the data cannot tell; or NULL */
    const listed_formulas *formulas;
    int explanations; /* that it is part of */
    bool has_rivals;
} entry;

typedef struct {
    bsw_verdict verdict;
    const bsw_finding *list[MOST_FINDINGS];
    const char *untested[4];
    entry entries[MOST_FINDINGS];
    int entry_count;
    listed_formulas *blocks;
    int output;  /* that new findings are about */
    bool failed; /* memory ran out */
} whole_verdict;

/* NULL if memory ran out. */
whole_verdict *bsw_new_verdict(void);

/* Counts one more explanation for `kind`. NULL unless that is new. */
entry *bsw_claim(whole_verdict *v, const char *kind);

/* `symbol` stands for the result. The verdict owns them. NULL if none is wrong. */
const listed_formulas *bsw_list_formulas(whole_verdict *v, const recovery *found,
                                         const char *symbol);

/* Orders the findings and writes their messages. `unit` is what `lead` has one of at each index,
 * such as "step". NULL, and the verdict is freed, if memory ran out at any time. */
bsw_verdict *bsw_finish_verdict(whole_verdict *v, const bsw_array *lead, const char *unit);

#endif
