/* The subcommands. Each takes its own name as argv[0] and returns the process's exit status. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

int serve_main(int argc, char **argv);
int exec_main(int argc, char **argv);
int clock_main(int argc, char **argv);
int status_main(int argc, char **argv);
int flush_main(int argc, char **argv);
int compact_main(int argc, char **argv);
int backup_main(int argc, char **argv);
int restore_main(int argc, char **argv);
int undrop_main(int argc, char **argv);
int user_main(int argc, char **argv);
int check_main(int argc, char **argv);
int load_main(int argc, char **argv);
int query_main(int argc, char **argv);
int bench_main(int argc, char **argv);
int bench_table_main(int argc, char **argv);
int ocpp_main(int argc, char **argv);
int copy_main(int argc, char **argv);

#endif
