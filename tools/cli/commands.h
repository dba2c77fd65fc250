/* The subcommands. Each gets its own name as argv[0] and returns the exit code. */
#pragma once

int trk_command_reco(int argc, char **argv);
int trk_command_simulate(int argc, char **argv);
int trk_command_score(int argc, char **argv);
int trk_command_tune(int argc, char **argv);
int trk_command_calibrate(int argc, char **argv);
int trk_command_show(int argc, char **argv);
int trk_command_detector(int argc, char **argv);
int trk_command_bench(int argc, char **argv);
int trk_command_replay(int argc, char **argv);
int trk_command_tail(int argc, char **argv);
int trk_command_record(int argc, char **argv);
int trk_command_status(int argc, char **argv);
int trk_command_reload(int argc, char **argv);
int trk_command_drain(int argc, char **argv);
int trk_command_farm(int argc, char **argv);
int trk_command_keygen(int argc, char **argv);
