/* The subcommands. Each gets its own name as argv[0] and returns the exit code. */
#ifndef TOOLS_TRACKCTL_COMMANDS_H
#define TOOLS_TRACKCTL_COMMANDS_H

int trk_command_reco(int argc, char **argv);
int trk_command_simulate(int argc, char **argv);
int trk_command_show(int argc, char **argv);
int trk_command_bench(int argc, char **argv);

#endif
