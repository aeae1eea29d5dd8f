#include "commands.h"
#include "input.h"
#include "output.h"

#include <stdlib.h>

/* The outputs of bsw_episode_returns. */
typedef struct episodes {
    const bsw_log *log;
    int64_t count;
    int64_t *start, *length;
    double *returns;
    int8_t *ending;
    uint64_t *keys; /* first row << 32 | index, sorted: the order in which they start in the log */
} episodes;

static void put_id(bsw_writer *writer, const bsw_ids *ids, uint32_t row) {
    if (ids->codes) bsw_put_text(writer, bsw_label_name(&ids->labels, ids->codes[row]));
}

static bool put_rows(bsw_writer *writer, const void *context, bsw_report *report) {
    static const char *const endings[] = {[BSW_UNFINISHED] = "unfinished",
                                          [BSW_TERMINATED] = "terminated",
                                          [BSW_TRUNCATED] = "truncated"};
    (void)report;
    const episodes *e = context;
    const bsw_log *log = e->log;
    if (log->steps.env.codes) bsw_put_text(writer, bsw_span_of("env"));
    if (log->steps.agent.codes) bsw_put_text(writer, bsw_span_of("agent"));
    bool ok = bsw_put_header(writer, "episode start length return ending");
    for (int64_t place = 0; ok && place < e->count; place++) {
        uint32_t i = (uint32_t)e->keys[place];
        uint32_t row = bsw_row_at(&log->order, (size_t)e->start[i]);
        put_id(writer, &log->steps.env, row);
        put_id(writer, &log->steps.agent, row);
        put_id(writer, &log->steps.episode, row);
        if (!log->steps.episode.codes) bsw_put_number(writer, (double)place);
        bsw_put_number(writer, row);
        bsw_put_number(writer, (double)e->length[i]);
        bsw_put_number(writer, e->returns[i]);
        bsw_put_text(writer, bsw_span_of(endings[e->ending[i]]));
        ok = bsw_end_row(writer, NULL);
    }
    return ok;
}

static int compare_keys(const void *a, const void *b) {
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static bool compute(input *in, episodes *e, bsw_report *report) {
    if (bsw_count_episodes(&in->args, &e->count, &in->context) != BSW_OK) return false;
    size_t count = (size_t)e->count;
    e->keys = calloc(count + 1, sizeof *e->keys);
    e->start = calloc(count + 1, sizeof *e->start);
    e->length = calloc(count + 1, sizeof *e->length);
    e->returns = calloc(count + 1, sizeof *e->returns);
    e->ending = calloc(count + 1, sizeof *e->ending);
    if (!e->keys || !e->start || !e->length || !e->returns || !e->ending)
        return BSW_OUT_OF_MEMORY(report);
    /* Sequence numbers mean nothing to a reader of the log, so the keys overwrite them. */
    bsw_array sequence = bsw_vector(e->keys, BSW_INT64, &e->count),
              start = bsw_vector(e->start, BSW_INT64, &e->count),
              length = bsw_vector(e->length, BSW_INT64, &e->count),
              returns = bsw_vector(e->returns, BSW_FLOAT64, &e->count),
              ending = bsw_vector(e->ending, BSW_INT8, &e->count);
    if (bsw_episode_returns(&in->args, &sequence, &start, &length, &returns, &ending,
                            &in->context) != BSW_OK)
        return false;
    drop_numbers(in);
    for (size_t i = 0; i < count; i++)
        e->keys[i] = (uint64_t)bsw_row_at(&in->log.order, (size_t)e->start[i]) << 32 | i;
    qsort(e->keys, count, sizeof *e->keys, compare_keys);
    return true;
}

static exit_status run(const options *given, bsw_report *report) {
    input in;
    episodes e = {.log = &in.log};
    bool ok = read_input(&in, given, BSW_NO_VALUES, report) && compute(&in, &e, report) &&
              write_output(given->output, &in.log.table.dialect, put_rows, &e, report);
    free(e.keys);
    free(e.start);
    free(e.length);
    free(e.returns);
    free(e.ending);
    free_input(&in);
    return done_if(ok);
}

const subcommand episodes_command = {
    .name = "episodes",
    .summary = "list a log's episodes with their lengths and returns",
    .help = "Usage: backsweep episodes LOG [--gamma G] [OPTIONS]\n\n"
            "Writes a row per episode: its id, the row where it starts (counted from 0), its\n"
            "length, its return, and its ending: terminated, truncated or unfinished. Gamma is 1\n"
            "unless given, which makes the return the total reward. Nothing is bootstrapped.\n\n"
            "LOG is delimited text with a row per step, or a list of rewards; - is standard "
            "input.\n" OTHER_LOGS,
    .takes = TAKES_GAMMA | TAKES_LIST | TAKES_LOG | TAKES_OUTPUT,
    .run = run,
};
