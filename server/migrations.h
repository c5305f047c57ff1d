/* The files of a folder of migrations, in the order in which their tools would run them. */
#ifndef SERVER_MIGRATIONS_H
#define SERVER_MIGRATIONS_H

#include <dirent.h>

/* As scandir(3), whose result the caller frees. */
int migrations_scan(const char *folder, struct dirent ***entries_out);

#endif
