/* Testing many hypotheses on much data. Each meets a few short windows first, and only one that
 * passes them meets the whole. Where it then fails becomes another window. */
#ifndef BSW_AUDIT_EVIDENCE_H
#define BSW_AUDIT_EVIDENCE_H

#include "audit/hypothesis.h"

enum { MOST_WINDOWS = 16 };

typedef struct {
    audit_steps steps;
    mistake_reach serves;     /* the widest reach that it predicts as the whole would */
    bool is_for_looking_back; /* it may hold too little of what lies ahead for other mistakes */
} evidence_window;

typedef struct {
    audit_bench *bench;
    const audit_steps *whole;
    evidence_window windows[MOST_WINDOWS];
    int count;
} evidence;

/* `last_miss` is the last step at which the result is wrong. */
void bsw_open_evidence(evidence *e, audit_bench *bench, const audit_steps *whole,
                       int64_t last_miss);
void bsw_close_evidence(evidence *e);

/* The first window that can test the hypothesis, or NULL. */
const audit_steps *bsw_window_for(const evidence *e, const hypothesis *h);

bool bsw_reproduces(evidence *e, const hypothesis *h);

#endif
