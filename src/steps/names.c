#include "names.h"

#include <stdlib.h>

/* Lists of names in plain form (see `simplify`), each between blanks. Weak names take no prefix. */
static const struct {
    const char *exact, *synonyms, *weak;
} usual[BSW_ROLE_AUDITED] = {
    [BSW_ROLE_REWARD] = {" reward ", " rew ", " r r_t reward_t "},
    [BSW_ROLE_TERMINATED] = {" terminated terminal termination ", " terminate ", " term "},
    [BSW_ROLE_TRUNCATED] = {" truncated truncation timeout ", " time_out timed_out trunc truncate ",
                            " time_limit "},
    [BSW_ROLE_DONE] = {" done ", " episode_end end_of_episode episode_over done_flag ",
                       " game_over "},
    [BSW_ROLE_START] = {" episode_start is_first ", " is_init new_episode ep_start ",
                        " first start "},
    [BSW_ROLE_LAST] = {" is_last ", "", ""},
    [BSW_ROLE_UNUSED_DISCOUNT] = {"", "", " discount discount_t discount_factor next_discount "},
    [BSW_ROLE_UNUSED_MASK] = {"", "", " mask pcont continuation "},
    [BSW_ROLE_UNUSED_STEP_TYPE] = {"", " step_type ", ""},
    [BSW_ROLE_EPISODE] =
        {" episode episode_id episode_index episode_idx episode_number episode_num "
         "episode_no eps_id mdp_id ",
         " ep_id ep_idx ep_num traj_id traj_idx traj_index trajectory_id "
         "trajectory_index episodeid ",
         " ep traj trajectory episode_count game_id rollout_id "},
    [BSW_ROLE_ENV] = {" env_id env_index env_idx env_num env_number environment_id ",
                      " env environment envid vector_index ",
                      " worker worker_id worker_index actor_id "},
    [BSW_ROLE_AGENT] = {" agent_id agent_index agent_idx ", "", " agent "},
    [BSW_ROLE_STEP] =
        {" step ",
         " timestep time_step frame_index sequence_number step_id step_index step_idx "
         "step_number step_num step_count episode_step ep_step step_in_episode ",
         " t frame "},
    [BSW_ROLE_VALUE] = {" value ", " vf_pred vpred v_pred value_pred value_estimate state_value ",
                        " v v_t "},
    [BSW_ROLE_NEXT_VALUE] = {" next_value ",
                             " value_next next_vf_pred next_vpred next_v_pred next_value_pred "
                             "next_state_value next_value_estimate ",
                             " next_v v_next v_tp1 "},
    [BSW_ROLE_STATE] = {" state ", " observation obs state_id state_index ", " s s_t "},
    [BSW_ROLE_ACTION] = {" action ", " act action_id action_index ", " a a_t "},
    [BSW_ROLE_NEXT_STATE] = {" next_state ",
                             " next_observation next_obs new_state new_obs state_next obs_next "
                             "nextstate next_state_id next_state_index ",
                             " s_prime s_next next_s sp "},
};

/* In a prefix, these words make the column something else: total_reward, prev_done, max_steps. */
static const char other_quantities[] =
    " total cum cumul cumulative accumulated sum mean avg average max min std var best running "
    "rolling smoothed discounted episodic prev previous last num n not non per final q action "
    "target old predicted pred obs observation ";
static const char totals[] = " total cum cumulative sum mean avg average episode ep episodic ";
static const char lengths[] = " l len length ep_len ep_length episode_len episode_length ";

enum { MOST = 128 };

static bool listed(const char *list, bsw_span word) {
    if (word.size == 0) return false;
    for (const char *at = list; (at = strchr(at, word.data[0])) != NULL; at++)
        if (at[-1] == ' ' && strncmp(at, word.data, word.size) == 0 && at[word.size] == ' ')
            return true;
    return false;
}

static bool listed_or_plural(const char *list, bsw_span word) {
    return listed(list, word) || (word.size > 2 && bsw_ends_with(word, "s") &&
                                  listed(list, (bsw_span){word.data, word.size - 1}));
}

/* Lower-case words joined by underscores, without a unit: "Next.Reward (pts)" is next_reward. */
static bsw_span simplify(bsw_span name, char plain[2 * MOST]) {
    if (bsw_same_in_any_case(name, bsw_span_of("s'")) ||
        bsw_same_in_any_case(name, bsw_span_of("s\xE2\x80\x99"))) /* as a spreadsheet curls it */
        return bsw_span_of("s_prime");
    size_t size = 0;
    bool gap = false;
    for (size_t i = 0; i < name.size && name.size <= MOST; i++) {
        char c = name.data[i];
        if ((c == '(' || c == '[') && i > 0 && name.data[i - 1] == ' ') break;
        if (c == ',' || c == ';' || c == '\t' || c == '|') { /* cut at the wrong separator */
            if (name.data[0] != '(') return bsw_span_of("");
        }
        bool letter = bsw_is_lower(c) || bsw_is_upper(c) || bsw_is_digit(c);
        gap |= !letter || (bsw_is_upper(c) && i > 0 && bsw_is_lower(name.data[i - 1]));
        if (!letter) continue;
        if (gap && size > 0) plain[size++] = '_';
        plain[size++] = bsw_lower(c);
        gap = false;
    }
    return (bsw_span){plain, size};
}

bool bsw_name_is_among(bsw_span name, const char *list) {
    char buffer[2 * MOST];
    return listed_or_plural(list, simplify(name, buffer));
}

static bool any_word_listed(const char *list, bsw_span words) {
    for (size_t start = 0, end = 0; end <= words.size; end++) {
        if (end < words.size && words.data[end] != '_') continue;
        if (listed_or_plural(list, (bsw_span){words.data + start, end - start})) return true;
        start = end + 1;
    }
    return false;
}

static bsw_meaning look_up(bsw_span name) {
    for (bsw_role role = 0; role < BSW_ROLE_AUDITED; role++) {
        if (listed_or_plural(usual[role].exact, name))
            return (bsw_meaning){.role = role, .fit = BSW_EXACT};
        if (listed_or_plural(usual[role].synonyms, name))
            return (bsw_meaning){.role = role, .fit = BSW_SYNONYM};
        if (listed_or_plural(usual[role].weak, name))
            return (bsw_meaning){.role = role, .fit = BSW_WEAK};
    }
    return (bsw_meaning){0};
}

static bsw_meaning with_prefix(bsw_meaning meaning, bsw_span prefix) {
    bool ends = meaning.role == BSW_ROLE_TERMINATED || meaning.role == BSW_ROLE_DONE;
    meaning.negated = ends && listed(" not non ", prefix);
    if (meaning.negated) {
        meaning.fit = BSW_WEAK;
    } else if (meaning.role == BSW_ROLE_REWARD && any_word_listed(totals, prefix) &&
               !any_word_listed(" step ", prefix)) {
        meaning.fit = BSW_NO_FIT;
    } else if (!listed(" is ", prefix)) {
        /* A next_step or next_episode is not this row's, though a next.reward or next.done is. */
        meaning.next = any_word_listed(" next ", prefix);
        bool ahead = meaning.role >= BSW_ROLE_START && meaning.next;
        meaning.fit =
            ahead || any_word_listed(other_quantities, prefix) ? BSW_NO_FIT : BSW_PREFIXED;
    }
    return meaning;
}

bsw_meaning bsw_name_meaning(bsw_span name) {
    char buffer[2 * MOST];
    bsw_span plain = simplify(name, buffer);
    if (plain.size == 0 || (bsw_is_digit(plain.data[plain.size - 1]) && plain.data[0] != 'v'))
        return (bsw_meaning){0}; /* spares the look-ups for obs_0 to obs_99999 */
    bsw_meaning meaning = look_up(plain);
    /* The longest known ending decides, so that a critic/next_value is no value. */
    for (size_t i = 0; i < plain.size && meaning.fit == BSW_NO_FIT; i++) {
        if (plain.data[i] != '_') continue;
        bsw_meaning ending = look_up(bsw_after(plain, i + 1));
        if (ending.fit < BSW_SYNONYM) continue;
        meaning = with_prefix(ending, (bsw_span){plain.data, i});
        break;
    }
    meaning.episode_total =
        any_word_listed(" return ", plain) ||
        (any_word_listed(" reward rew ", plain) && any_word_listed(totals, plain));
    meaning.episode_length = listed_or_plural(lengths, plain);
    return meaning;
}

bsw_excerpt bsw_free_name(const bsw_span *names, size_t count, const char *wanted,
                          bsw_report *report) {
    size_t size = strlen(wanted);
    unsigned long highest = 1;
    bool taken = false;
    for (const bsw_span *name = names; name < names + count; name++) {
        if (name->size < size ||
            !bsw_same_in_any_case((bsw_span){name->data, size}, bsw_span_of(wanted)))
            continue;
        taken |= name->size == size;
        if (name->size < size + 2 || name->size > size + 9 || name->data[size] != '_') continue;
        unsigned long number = strtoul(bsw_show(bsw_after(*name, size + 1)).text, NULL, 10);
        if (number > highest && bsw_is_digit(name->data[size + 1])) highest = number;
    }
    bsw_excerpt name = bsw_show(bsw_span_of(wanted));
    if (!taken) return name;
    bsw_append(name.text, sizeof name.text, "_%lu", highest + 1);
    bsw_note(report, "the log already has a column '%s', which is kept; the new one is '%s'",
             wanted, name.text);
    return name;
}
