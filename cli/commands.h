/* The subcommands, a file each. main.c lists them. */
#ifndef BSW_CLI_COMMANDS_H
#define BSW_CLI_COMMANDS_H

#include "options.h"

extern const subcommand returns_command, advantages_command, episodes_command, audit_command;
extern const subcommand check_command, evaluate_command, solve_command, simulate_command,
    average_command, learn_command, draw_command;

#define ABOUT_MODEL                                                                                \
    "MODEL is delimited text with the columns state,action,next_state,probability,reward\n"        \
    "and perhaps terminated; - is standard input. Probabilities may be fractions such as 1/3.\n"

#define OTHER_LOGS                                                                                 \
    "With pip install 'backsweep[datasets]' it may be Parquet, Arrow, HDF5, .npz, JSON\nLines, "   \
    "compressed, a folder or several files, and may hold dates.\n"

#endif
